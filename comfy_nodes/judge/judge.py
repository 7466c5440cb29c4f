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
from .backends.base import Look, PictureVectors, Witnesses
from .checklist import Checklist
from .evidence import BIAS_SHARE
from .likeness import palette_of
from .looks import LOOKS
from .phrases import clean
from .reading import Reading, next_round
from .scoring import reference_report, score_batch
from .text_vectors import TextVectors
from .wording import asks_for_a_quote

# Raise this with any change to what is asked, or to how it is answered. Stored pictures are then measured again.
VERSION = 6

REMEMBERED_PICTURES = 64
KEPT_LOOKS = 3  # The reference, the grey picture and a render. Each holds up to 250 MB on the device.
WORDINGS = 6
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
        self._looks: dict[str, Look] = {}

    def measure(self, picture: Image.Image, questions: Questions) -> Measurement:
        key = fingerprint(picture)
        seen = self._seen(key)
        missing = seen.answers.lacks(questions)
        if missing.matches or missing.features or missing.meanings:
            seen.vectors = seen.vectors or self.embedding.embed_picture(picture)
            seen.answers = seen.answers.plus(self._ask_embedding(picture, seen.vectors, missing))
        if missing.claims or missing.open or missing.wordings or missing.descriptions:
            seen.answers = seen.answers.plus(self._ask_vision(key, picture, missing))
        return seen.answers.only(questions)

    def rest(self) -> None:
        """Free what is held on the device beside the weights."""
        self._looks.clear()

    def _no_answers(self) -> Measurement:
        return Measurement(judge=self.identity)

    def _ask_vision(self, key: str, picture: Image.Image, questions: Questions) -> Measurement:
        # Taken out while it is in use, so that one which fails half way is not used again.
        look, found = self._looks.pop(key, None) or self.vision.look(picture), self._no_answers()
        found.wordings = _phrases(look, questions.wordings, WORDINGS)
        for question, phrases in _phrases(look, questions.open, 1).items():
            found.answers[question] = next(iter(phrases), "")
        # An answer is checked against its own picture too: that fit is the best that any picture can get.
        descriptions = [*questions.descriptions, *(pair for pair in found.answers.items() if pair[1])]
        log_odds, fits = look.read(questions.claims, descriptions) if questions.claims or descriptions else ([], [])
        found.log_odds = dict(zip(questions.claims, log_odds, strict=True))
        for (question, answer), fit in zip(descriptions, fits, strict=True):
            found.fits.setdefault(question, {})[answer] = fit
        self._looks = dict([*self._looks.items(), (key, look)][-KEPT_LOOKS:])
        return found

    def _ask_embedding(self, picture: Image.Image, vectors: PictureVectors, questions: Questions) -> Measurement:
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
                content=packed(vectors.meaning),
                look=packed(look),
                texture=packed(vectors.texture),
                palette=packed(palette_of(picture)),
            )
        return found

    @cached_property
    def _blank(self) -> PictureVectors:
        seen = self._seen(fingerprint(BLANK))
        seen.vectors = seen.vectors or self.embedding.embed_picture(BLANK)
        return seen.vectors


def _phrases(look: Look, questions: list[str], count: int) -> dict[str, dict[str, float]]:
    """Whatever the back end, only clean phrases get past here."""
    found: dict[str, dict[str, float]] = {}
    for question, answers in zip(questions, look.describe(questions, count), strict=True):
        found[question] = {}
        for answer, chance in answers.items():
            if phrase := clean(answer, is_quote=asks_for_a_quote(question)):
                found[question].setdefault(phrase, chance)
    return found


def identify(judge: Judge) -> str:
    return judge.measure(BLANK, Questions()).judge


def is_current(identity: str) -> bool:
    """Whether this release can score what that judge measured."""
    return identity.startswith(f"{VERSION}:")


def read_reference(judge: Judge, goal: Goal, known: Reading | None = None) -> Reading:
    """The reading that the rubric needs. Only what `known` lacks is asked."""
    reading = known or Reading.empty(identify(judge), len(goal.references))
    while missing := next_round(goal.rubric, reading):
        blank = _asked(judge, BLANK, missing.blank, reading.blank)
        asked = zip(goal.references, missing.references, reading.references, strict=True)
        reading = Reading([_asked(judge, *one) for one in asked], blank)
    return reading


def _asked(judge: Judge, picture: Image.Image, questions: Questions, known: Measurement) -> Measurement:
    return known.plus(judge.measure(picture, questions)) if questions else known


def features_of(judge: Judge, picture: Image.Image) -> Features:
    features = judge.measure(picture, Questions(features=True)).features
    assert features
    return features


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


def assess_references(judge: Judge, goal: Goal) -> Report:
    """What the judge sees in them."""
    reading = read_reference(judge, goal)
    return reference_report(Checklist.of(goal.rubric, reading), reading)
