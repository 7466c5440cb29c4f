"""Questions about one picture, and a judge's raw answers. Studies store these, and derive their scores from them."""

import base64
from collections.abc import Container
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, FiniteFloat

from .errors import JudgeError


def packed(vector: ArrayLike) -> str:
    """A vector as short text: half-precision floats in base 64."""
    return base64.b64encode(np.asarray(vector, dtype="<f2").tobytes()).decode()


def unpacked(text: str) -> NDArray[np.float64]:
    return np.frombuffer(base64.b64decode(text), dtype="<f2").astype(np.float64)


class Questions(BaseModel):
    """The first four are for the vision-language model, and the others for the embedding model."""

    claims: list[str] = []
    """To be answered with yes or no."""
    open: list[str] = []
    """To be answered in a few words."""
    wordings: list[str] = []
    """Open questions, to be answered in several ways."""
    descriptions: list[tuple[str, str]] = []
    """An open question and an answer to it, to be checked against the picture."""
    matches: list[str] = []
    """Texts to be compared with the picture."""
    features: bool = False
    """Whether the picture's own vectors are wanted."""
    meanings: list[str] = []
    """Texts whose own vectors are wanted."""

    def __bool__(self) -> bool:
        return any(value for _, value in self)


class Features(BaseModel):
    """Packed vectors of unit length. The nearer two pictures' are, the more alike the pictures in that respect."""

    content: str
    look: str
    texture: str
    palette: str = ""
    """Empty from a judge of an earlier release."""


class Measurement(BaseModel):
    """Answers are filed under the words of their question, so a reworded question is a new one."""

    judge: str
    """The version of our judge, and its models' weights. Answers of two judges are never compared."""
    log_odds: dict[str, FiniteFloat] = {}
    """Of yes against no, by claim."""
    answers: dict[str, str] = {}
    """By open question. Empty where the model refused."""
    wordings: dict[str, dict[str, FiniteFloat]] = {}
    """By open question: phrases with their chances, the likeliest first."""
    fits: dict[str, dict[str, FiniteFloat]] = {}
    """By open question and answer: 0 where the model would say just that, and below 0 otherwise."""
    matches: dict[str, FiniteFloat] = {}
    """The cosine of each text's vector and the picture's."""
    features: Features | None = None
    meanings: dict[str, str] = {}
    """Each text's packed vector."""

    @property
    def questions(self) -> Questions:
        """All that is answered here."""
        return Questions(
            claims=list(self.log_odds),
            open=list(self.answers),
            wordings=list(self.wordings),
            descriptions=[(question, answer) for question, fits in self.fits.items() for answer in fits],
            matches=list(self.matches),
            features=self.features is not None,
            meanings=list(self.meanings),
        )

    def lacks(self, questions: Questions) -> Questions:
        """Those of the questions that have no answer here."""
        return Questions(
            claims=_missing(questions.claims, self.log_odds),
            open=_missing(questions.open, self.answers),
            wordings=_missing(questions.wordings, self.wordings),
            descriptions=[pair for pair in questions.descriptions if pair[1] not in self.fits.get(pair[0], {})],
            matches=_missing(questions.matches, self.matches),
            features=questions.features and not self.features,
            meanings=_missing(questions.meanings, self.meanings),
        )

    def only(self, questions: Questions) -> Self:
        """The answers to these questions. An open question's answer brings its own fit."""
        answers = _picked(questions.open, self.answers)
        fits: dict[str, dict[str, float]] = {}
        for question, answer in [*questions.descriptions, *answers.items()]:
            if answer:
                fits.setdefault(question, {})[answer] = self.fits[question][answer]
        return type(self)(
            judge=self.judge,
            log_odds=_picked(questions.claims, self.log_odds),
            answers=answers,
            wordings=_picked(questions.wordings, self.wordings),
            fits=fits,
            matches=_picked(questions.matches, self.matches),
            features=self.features if questions.features else None,
            meanings=_picked(questions.meanings, self.meanings),
        )

    def plus(self, more: "Measurement") -> Self:
        """Both sets of answers. Where a question was answered twice, the first answer stands."""
        if more.judge != self.judge:
            raise JudgeError(
                "The judge's weights have changed, so its scores cannot be mixed with the rest. Run the command again."
            )
        return type(self)(
            judge=self.judge,
            log_odds=more.log_odds | self.log_odds,
            answers=more.answers | self.answers,
            wordings=more.wordings | self.wordings,
            fits={key: more.fits.get(key, {}) | self.fits.get(key, {}) for key in self.fits | more.fits},
            matches=more.matches | self.matches,
            features=self.features or more.features,
            meanings=more.meanings | self.meanings,
        )


def _missing(asked: list[str], answered: Container[str]) -> list[str]:
    return [question for question in dict.fromkeys(asked) if question not in answered]


def _picked[Answer](asked: list[str], answered: dict[str, Answer]) -> dict[str, Answer]:
    return {question: answered[question] for question in asked}
