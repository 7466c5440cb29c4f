"""What renders are compared with."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from .pictures import png_bytes, shrink
from .rubric import Rubric

MAX_KEPT_PIXELS = 1024 * 1024


@dataclass(frozen=True)
class Goal:
    originals: Sequence[Image.Image]
    """The references. Of several, the goal is what they share."""
    rubric: Rubric

    @cached_property
    def references(self) -> list[Image.Image]:
        """At the size at which they are judged, uploaded and stored."""
        return [shrink(original, MAX_KEPT_PIXELS) for original in self.originals]

    @cached_property
    def reference_png(self) -> bytes:
        """The first, for the judge node's one input. A study's checklist tells the node of them all."""
        return png_bytes(self.references[0])
