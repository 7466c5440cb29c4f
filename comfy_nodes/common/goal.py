"""What renders are compared with."""

from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from .pictures import png_bytes, shrink
from .rubric import Rubric

MAX_KEPT_PIXELS = 1024 * 1024


@dataclass(frozen=True)
class Goal:
    original: Image.Image
    """The reference as the user gave it."""
    rubric: Rubric

    @cached_property
    def reference(self) -> Image.Image:
        """At the size at which it is judged, uploaded and stored."""
        return shrink(self.original, MAX_KEPT_PIXELS)

    @cached_property
    def reference_png(self) -> bytes:
        return png_bytes(self.reference)
