"""Find the prompt that makes a workflow draw a picture like a reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bridge.space import Candidate, SearchSpace
    from comfy_nodes.common.errors import CalibratorError, SpaceError

    from .api import Result, calibrate, optimize
    from .study.sampler import CalibratorSampler

__all__ = [
    "CalibratorError",
    "CalibratorSampler",
    "Candidate",
    "Result",
    "SearchSpace",
    "SpaceError",
    "calibrate",
    "optimize",
]

_HOMES = {
    "CalibratorError": "comfy_nodes.common.errors",
    "CalibratorSampler": ".study.sampler",
    "Candidate": "bridge.space",
    "Result": ".api",
    "SearchSpace": "bridge.space",
    "SpaceError": "comfy_nodes.common.errors",
    "calibrate": ".api",
    "optimize": ".api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `optimize --help` does not wait for Optuna."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
