"""What a renderer is asked to draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    """One picture to draw. A negative or a seed of None keeps the workflow's own."""

    prompt: str
    negative: str | None = None
    seed: int | None = None
    inputs: Mapping[str, str | float] = field(default_factory=dict)
    run_tag: str = ""
