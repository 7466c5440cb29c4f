"""What a study asks of the judge, and the judge that runs in this process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock

from PIL import Image

from comfy_nodes.judge import loading
from comfy_nodes.judge.judge import Judge
from comfy_nodes.judge.rubric import Rubric
from comfy_nodes.pictures import open_picture, png_bytes, shrink
from comfy_nodes.report import Report

MAX_UPLOAD_PIXELS = 1024 * 1024


@dataclass
class Brief:
    """A rubric or a model of None leaves that choice to the workflow's judge node, or to the default."""

    reference: Image.Image
    rubric: Rubric | None = None
    model: str | None = None

    @cached_property
    def reference_png(self) -> bytes:
        return png_bytes(shrink(self.reference, MAX_UPLOAD_PIXELS))


@dataclass
class LocalJudge:
    """Loads its model when first asked, and serves any number of renderers one at a time."""

    brief: Brief
    _lock: Lock = field(default_factory=Lock)

    @cached_property
    def _judge(self) -> Judge:
        return Judge(loading.load(self.brief.model or loading.DEFAULT_MODEL))

    def score(self, batch: Sequence[Image.Image], prompt: str = "", run_tag: str = "") -> Report:
        with self._lock:
            return self._judge.score(
                self.brief.reference, batch, self.brief.rubric or Rubric.parse(""), prompt, run_tag
            )

    def score_png(self, picture: bytes | None, prompt: str = "") -> Report:
        """With None, the reference alone."""
        return self.score([open_picture(picture) if picture else self.brief.reference], prompt)
