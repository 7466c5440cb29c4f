"""The judge's protocol, the judge that asks a model in this process, and what any judge can be used for."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Protocol

from PIL import Image

from ..common.goal import Goal
from ..common.measurement import Measurement, Questions
from ..common.pictures import fingerprint
from ..common.report import Report
from .backends.base import VisionModel
from .checklist import Checklist, Reading, blank_questions, reference_questions
from .scoring import score_batch

# Raise this with any change to how a question gets its answer. Stored pictures are then measured again.
VERSION = 2

REMEMBERED_PICTURES = 64
BLANK = Image.new("RGB", (448, 448), "grey")


class Judge(Protocol):
    def measure(self, picture: Image.Image, questions: Questions) -> Measurement:
        """Answer every question. Even with none, the result says who the judge is."""


class ModelJudge:
    """Remembers its answers about the last few pictures, so that a reference is read once."""

    def __init__(self, model: VisionModel) -> None:
        self.model = model
        self.identity = f"{VERSION}:{model.weights}"
        self._answers_about: Callable[[str], list[Measurement]] = lru_cache(REMEMBERED_PICTURES)(lambda _: [])

    def measure(self, picture: Image.Image, questions: Questions) -> Measurement:
        remembered = self._answers_about(fingerprint(picture))
        known = remembered[0] if remembered else Measurement(judge=self.identity)
        if missing := known.lacks(questions):
            known = known.plus(self._ask(picture, missing))
            remembered[:] = [known]
        return known.only(questions)

    def _ask(self, picture: Image.Image, questions: Questions) -> Measurement:
        look = self.model.look(picture)
        answers = dict(zip(questions.open, look.describe(questions.open), strict=True))
        # An answer is checked against its own picture too: that fit is the best that any picture can get.
        descriptions = [*questions.descriptions, *(pair for pair in answers.items() if pair[1])]
        log_odds, fits = look.read(questions.claims, descriptions)
        fits_by_question: dict[str, dict[str, float]] = {}
        for (question, answer), fit in zip(descriptions, fits, strict=True):
            fits_by_question.setdefault(question, {})[answer] = fit
        by_claim = dict(zip(questions.claims, log_odds, strict=True))
        return Measurement(judge=self.identity, log_odds=by_claim, answers=answers, fits=fits_by_question)


def identify(judge: Judge) -> str:
    return judge.measure(BLANK, Questions()).judge


def read_reference(judge: Judge, goal: Goal, known: Reading | None = None) -> Reading:
    """The reading that the rubric needs. Only what `known` lacks is asked."""

    def completed(picture: Image.Image, questions: Questions, earlier: Measurement | None) -> Measurement:
        if earlier is None:
            return judge.measure(picture, questions)
        missing = earlier.lacks(questions)
        return earlier.plus(judge.measure(picture, missing)) if missing else earlier

    return Reading(
        blank=completed(BLANK, blank_questions(goal.rubric), known.blank if known else None),
        reference=completed(goal.reference, reference_questions(goal.rubric), known.reference if known else None),
    )


def assess(judge: Judge, goal: Goal, batch: Sequence[Image.Image], prompt: str = "", run_tag: str = "") -> Report:
    """The report on the best picture of a batch, for callers that keep no study."""
    checklist = Checklist.of(goal.rubric, read_reference(judge, goal))
    measurements = [judge.measure(picture, checklist.questions) for picture in batch]
    return score_batch(checklist, measurements, prompt, run_tag)
