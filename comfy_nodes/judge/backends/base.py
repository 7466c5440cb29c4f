"""What the judge needs of its two witnesses. tests/judge/test_backends.py holds every back end to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image


class Look(Protocol):
    """One picture in front of the model. It is encoded once, however many questions follow."""

    def describe(self, questions: Sequence[str], count: int) -> list[dict[str, float]]:
        """For each open question, up to `count` whole phrases with their chances, the likeliest first.

        They are the same every time. `wording` says what an open question holds, and `phrases` where a phrase ends.
        """

    def read(self, claims: Sequence[str], descriptions: Sequence[tuple[str, str]]) -> tuple[list[float], list[float]]:
        """The log-odds of yes for each claim, and the fit of each (question, answer).

        A fit is 0 for the model's own answer, and falls as the model would rather say something else. It is on the
        scale of the log-odds, whatever the answer's length. No question may influence another.
        """


class VisionModel(Protocol):
    @property
    def weights(self) -> str:
        """The same for the same weights on any machine, under any name."""

    def look(self, picture: Image.Image) -> Look: ...


class PictureVectors(NamedTuple):
    meaning: NDArray[np.float32]
    """In the same space as texts."""
    texture: NDArray[np.float32]
    """Of strokes and colours, whatever they show."""


class EmbeddingModel(Protocol):
    """Puts pictures and texts that mean the same near each other. Every vector has unit length."""

    @property
    def weights(self) -> str: ...

    def embed_picture(self, picture: Image.Image) -> PictureVectors: ...

    def embed_texts(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


class Witnesses(NamedTuple):
    vision: VisionModel
    embedding: EmbeddingModel
    cache_folder: Path | None = None
    """Where the vectors of texts are kept."""
