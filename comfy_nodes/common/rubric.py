"""What the judge is asked: axes, and the options or the open question behind each."""

import re
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from .errors import JudgeError, first_problem

DEFAULT_AXES = "subject, clothing, pose, setting, framing, lighting, colors, style"
MAX_CHARACTERS = 4_000_000
MAX_AXES = 64
LIKENESS = "likeness"  # The axis of the whole picture. It is always there, and listed only to give it a weight.
WHOLE_LOOK = ("medium", "style")  # The knobs that say how the whole picture looks.
AXES_PER_LIKENESS = 4  # By default it weighs as much as one axis, or as a quarter of all the others.
_NAME_END = re.compile(r"(?<!\d):|:(?!\d)")  # Any colon but that of 16:9.
_QUESTION_MARK = re.compile("[?\N{FULLWIDTH QUESTION MARK}\N{ARABIC QUESTION MARK}]")

Match = Literal["all", "style", "subject"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class KnobQuestion(_Strict):
    options: list[str] = Field(min_length=1)
    open: bool = False


class Axis(_Strict):
    weight: float = Field(default=1, ge=0, allow_inf_nan=False)
    question: str = ""
    knobs: dict[str, KnobQuestion] = {}


class Rubric(_Strict):
    axes: dict[str, Axis] = Field(min_length=1, max_length=MAX_AXES)
    match: Match = "all"

    @property
    def weights(self) -> dict[str, float]:
        weights = {name: axis.weight for name, axis in self.axes.items()}
        weights.setdefault(LIKENESS, max(1, sum(weights.values()) / AXES_PER_LIKENESS))
        return weights

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if not any(self.weights.values()):
            raise ValueError("every weight is 0")
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the node's `axes` input: this model as JSON, or lines of names, a question or `name: question`."""
        if len(text) > MAX_CHARACTERS:
            raise JudgeError(f"axes: over {MAX_CHARACTERS:,} characters. List fewer options.")
        try:
            if text.lstrip().startswith(("{", "[")):
                return cls.model_validate_json(text)
            axes: dict[str, Axis] = {}
            for line in (text.strip() or DEFAULT_AXES).splitlines():
                axes |= _axes_in(line)
            return cls(axes=axes)
        except ValidationError as error:
            raise JudgeError(
                f"axes: {first_problem(error)}. Give names such as `pose, lighting`, or one `name: question` a line."
            ) from None


def _axes_in(line: str) -> dict[str, Axis]:
    names, *rest = (part.strip() for part in _NAME_END.split(line, maxsplit=1))
    question = "".join(rest)
    if _QUESTION_MARK.search(names):  # A question is its own name, and its commas part nothing.
        return {names: Axis(question=question or names)}
    return {name.strip(): Axis(question=question) for name in names.split(",") if name.strip()}
