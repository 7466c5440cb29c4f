"""Keep a study: find it again, hand out its trials, and store their results."""

from .ledger import Claim, Ledger
from .lineage import Basis, open_study
from .plan import Limits
from .record import StoredStudy, stored_studies
from .runner import Lane, run
from .store import StorageError, Store

__all__ = [
    "Basis",
    "Claim",
    "Lane",
    "Ledger",
    "Limits",
    "StorageError",
    "Store",
    "StoredStudy",
    "open_study",
    "run",
    "stored_studies",
]
