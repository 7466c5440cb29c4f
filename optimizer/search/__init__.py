"""Choose what to render next. Knows nothing of HTTP, torch or where trials are stored."""

from .attempts import Attempt, Proposal, Stage, distributions, ranked
from .sampler import CalibratorSampler

__all__ = ["Attempt", "CalibratorSampler", "Proposal", "Stage", "distributions", "ranked"]
