"""Find the prompt that makes a workflow draw a picture like a reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bridge import CalibratorError

    from .api import optimize
    from .search import CalibratorSampler
    from .space import Candidate, SearchSpace, SpaceError

__all__ = ["CalibratorError", "CalibratorSampler", "Candidate", "SearchSpace", "SpaceError", "optimize"]

_HOMES = {"CalibratorError": "bridge", "CalibratorSampler": ".search", "optimize": ".api"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `optimize --help` does not wait for Optuna."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, ".space"), __name__), name)
