"""Questions about one picture, and a judge's raw answers. Studies store these, and derive their scores from them."""

from typing import Self

from pydantic import BaseModel, FiniteFloat

from .errors import JudgeError


class Questions(BaseModel):
    claims: list[str] = []
    """To be answered with yes or no."""
    open: list[str] = []
    """To be answered in a few words."""
    descriptions: list[tuple[str, str]] = []
    """An open question and an answer to it, to be checked against the picture."""

    def __bool__(self) -> bool:
        return bool(self.claims or self.open or self.descriptions)


class Measurement(BaseModel):
    """Answers are filed under the words of their question, so a reworded question is a new one."""

    judge: str
    """The version of our judge, and its model's weights. Answers of two judges are never compared."""
    log_odds: dict[str, FiniteFloat] = {}
    """Of yes against no, by claim."""
    answers: dict[str, str] = {}
    """By open question. Empty where the model refused."""
    fits: dict[str, dict[str, FiniteFloat]] = {}
    """By open question and answer: 0 where the model would say just that, and below 0 otherwise."""

    def lacks(self, questions: Questions) -> Questions:
        """Those of the questions that have no answer here."""
        return Questions(
            claims=[claim for claim in dict.fromkeys(questions.claims) if claim not in self.log_odds],
            open=[question for question in dict.fromkeys(questions.open) if question not in self.answers],
            descriptions=[pair for pair in questions.descriptions if pair[1] not in self.fits.get(pair[0], {})],
        )

    def only(self, questions: Questions) -> Self:
        """The answers to these questions. An open question's answer brings its own fit."""
        answers = {question: self.answers[question] for question in questions.open}
        fits: dict[str, dict[str, float]] = {}
        for question, answer in [*questions.descriptions, *answers.items()]:
            if answer:
                fits.setdefault(question, {})[answer] = self.fits[question][answer]
        log_odds = {claim: self.log_odds[claim] for claim in questions.claims}
        return type(self)(judge=self.judge, log_odds=log_odds, answers=answers, fits=fits)

    def plus(self, more: "Measurement") -> Self:
        """Both sets of answers. Where a question was answered twice, the first answer stands."""
        if more.judge != self.judge:
            raise JudgeError("The judge's weights changed while it was being asked. Run the command again.")
        fits = {key: more.fits.get(key, {}) | self.fits.get(key, {}) for key in self.fits | more.fits}
        return type(self)(
            judge=self.judge, log_odds=more.log_odds | self.log_odds, answers=more.answers | self.answers, fits=fits
        )
