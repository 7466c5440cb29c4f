"""One point of a space."""

import json
from dataclasses import dataclass, field
from functools import cached_property

Value = str | int | float


@dataclass(frozen=True)
class Candidate:
    """One thing to render."""

    knobs: dict[str, Value]
    prompt: str
    negative: str
    seed: int
    inputs: dict[str, Value] = field(default_factory=dict)
    """Node inputs by address, such as `KSampler.cfg`."""
    params: dict[str, Value] = field(default_factory=dict)
    """The trial's params: the knobs, and `<knob>.emphasis`."""
    added: dict[str, list[str]] = field(default_factory=dict)
    """The judge's own phrases on open knobs."""

    @cached_property
    def render_key(self) -> str:
        """Equal for two candidates that differ in nothing but the seed."""
        return json.dumps([self.prompt, self.negative, sorted(self.inputs.items())])
