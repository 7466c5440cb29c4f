"""The judge's protocol, the judge that asks models in this process, and what any judge can be used for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np
from PIL import Image

from ..common.goal import Goal
from ..common.measurement import Features, Measurement, Questions, packed
from ..common.pictures import fingerprint
from ..common.report import Report
from .backends.base import PictureVectors, Witnesses
from .checklist import Checklist
from .evidence import BIAS_SHARE
from .looks import LOOKS
from .reading import Reading, next_round
from .scoring import score_batch
from .text_vectors import TextVectors

# Raise this with any change to what is asked, or to how it is answered. Stored pictures are then measured again.
VERSION = 3

REMEMBERED_PICTURES = 64
BLANK = Image.new("RGB", (448, 448), "grey")


class Judge(Protocol):
    def measure(self, picture: Image.Image, questions: Questions) -> Measurement:
        """Answer every question. Even with none, the result says who the judge is."""


@dataclass
class _Seen:
    """What a judge remembers of one picture."""

    answers: Measurement
    vectors: PictureVectors | None = None


class ModelJudge:
    """Remembers its answers about the last few pictures, so that a reference is read once."""

    def __init__(self, witnesses: Witnesses) -> None:
        self.vision, self.embedding = witnesses.vision, witnesses.embedding
        self.identity = f"{VERSION}:{self.vision.weights}:{self.embedding.weights}"
        self._texts = TextVectors(self.embedding, witnesses.cache_folder)
        self._seen: Callable[[str], _Seen] = lru_cache(REMEMBERED_PICTURES)(lambda _: _Seen(self._no_answers()))

    def measure(self, picture: Image.Image, questions: Questions) -> Measurement:
        seen = self._seen(fingerprint(picture))
        missing = seen.answers.lacks(questions)
        if missing.matches or missing.features or missing.meanings:
            seen.vectors = seen.vectors or self.embedding.embed_picture(picture)
            seen.answers = seen.answers.plus(self._ask_embedding(seen.vectors, missing))
        if missing.claims or missing.open or missing.descriptions:
            seen.answers = seen.answers.plus(self._ask_vision(picture, missing))
        return seen.answers.only(questions)

    def _no_answers(self) -> Measurement:
        return Measurement(judge=self.identity)

    def _ask_vision(self, picture: Image.Image, questions: Questions) -> Measurement:
        look, found = self.vision.look(picture), self._no_answers()
        found.answers = dict(zip(questions.open, look.describe(questions.open), strict=True))
        # An answer is checked against its own picture too: that fit is the best that any picture can get.
        descriptions = [*questions.descriptions, *(pair for pair in found.answers.items() if pair[1])]
        log_odds, fits = look.read(questions.claims, descriptions)
        found.log_odds = dict(zip(questions.claims, log_odds, strict=True))
        for (question, answer), fit in zip(descriptions, fits, strict=True):
            found.fits.setdefault(question, {})[answer] = fit
        return found

    def _ask_embedding(self, vectors: PictureVectors, questions: Questions) -> Measurement:
        found = self._no_answers()
        if questions.matches:
            cosines = (self._texts.of(questions.matches) @ vectors.meaning).astype(float).round(5)
            found.matches = dict(zip(questions.matches, cosines.tolist(), strict=True))
        if questions.meanings:
            found.meanings = dict(zip(questions.meanings, map(packed, self._texts.of(questions.meanings)), strict=True))
        if questions.features:
            look = self._texts.of(LOOKS) @ (vectors.meaning - BIAS_SHARE * self._blank.meaning)
            look -= look.mean()
            look /= np.linalg.norm(look) or 1
            found.features = Features(
                content=packed(vectors.meaning), look=packed(look), texture=packed(vectors.texture)
            )
        return found

    @cached_property
    def _blank(self) -> PictureVectors:
        seen = self._seen(fingerprint(BLANK))
        seen.vectors = seen.vectors or self.embedding.embed_picture(BLANK)
        return seen.vectors


def identify(judge: Judge) -> str:
    return judge.measure(BLANK, Questions()).judge


def is_current(identity: str) -> bool:
    """Whether this release can score what that judge measured."""
    return identity.startswith(f"{VERSION}:")


def read_reference(judge: Judge, goal: Goal, known: Reading | None = None) -> Reading:
    """The reading that the rubric needs. Only what `known` lacks is asked."""
    reading = known or Reading.empty(identify(judge))
    while missing := next_round(goal.rubric, reading):
        reference, blank = reading.reference, reading.blank
        if missing.blank:
            blank = blank.plus(judge.measure(BLANK, missing.blank))
        if missing.reference:
            reference = reference.plus(judge.measure(goal.reference, missing.reference))
        reading = Reading(reference, blank)
    return reading


def complete(judge: Judge, picture: Image.Image, checklist: Checklist, known: Measurement) -> Measurement:
    """A picture's measurement with every answer that the checklist needs."""
    while missing := checklist.next_questions(known):
        known = known.plus(judge.measure(picture, missing))
    return known


def assess(judge: Judge, goal: Goal, batch: Sequence[Image.Image], prompt: str = "", run_tag: str = "") -> Report:
    """The report on the best picture of a batch, for callers that keep no study."""
    reading = read_reference(judge, goal)
    checklist, nothing = Checklist.of(goal.rubric, reading), Measurement(judge=reading.reference.judge)
    measurements = [complete(judge, picture, checklist, nothing) for picture in batch]
    return score_batch(checklist, measurements, prompt, run_tag)
