"""What the judge is asked: axes, and the options or the open question behind each."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import JudgeError, first_problem

DEFAULT_AXES = "subject, clothing, pose, setting, framing, lighting, colors, style"
MAX_CHARACTERS = 4_000_000
MAX_AXES = 64


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Choice(_Strict):
    options: list[str] = Field(min_length=1)
    open: bool = False


class Axis(_Strict):
    weight: float = Field(default=1, ge=0, allow_inf_nan=False)
    question: str = ""
    knobs: dict[str, Choice] = {}


class Rubric(_Strict):
    axes: dict[str, Axis] = Field(min_length=1, max_length=MAX_AXES)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the node's `axes` input: this model as JSON, or names and `name: question` lines."""
        if len(text) > MAX_CHARACTERS:
            raise JudgeError(f"axes: over {MAX_CHARACTERS:,} characters. List fewer options.")
        try:
            if text.lstrip().startswith(("{", "[")):
                return cls.model_validate_json(text)
            axes: dict[str, Axis] = {}
            for line in (text.strip() or DEFAULT_AXES).splitlines():
                names, _, question = line.partition(":")
                axes |= {name.strip(): Axis(question=question.strip()) for name in names.split(",") if name.strip()}
            return cls(axes=axes)
        except ValidationError as error:
            raise JudgeError(
                f"axes: {first_problem(error)}. Give names such as `pose, lighting`, or one `name: question` a line."
            ) from None


def topic(axis: str, knob: str | None = None) -> str:
    """How a question names a knob: `colour` on the axis `clothing` is the clothing colour."""
    words = [*re.split(r"[_\s]+", axis), *re.split(r"[_\s]+", knob or axis)]
    return " ".join(word for word in dict.fromkeys(words) if not word.isdigit()) or "detail"


def claim(subject: str, option: str) -> str:
    # What varies comes last, so that the questions on one knob share their opening tokens.
    return f'Answer yes or no. Does this image show the {subject} "{option}"?'


def open_question(subject: str, question: str = "") -> str:
    return f"{question or f'What is the {subject} in this image?'} Answer in a few words."
