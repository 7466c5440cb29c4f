"""What the judge learns from the reference, once: which options are in the running, and its own words for things."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from .rubric import Rubric, claim, open_question, topic
from .scoring import Reading, Vector, unit_of

if TYPE_CHECKING:
    from .model import VisionModel

# A render is asked only about a knob's likeliest options, so a thousand cost no more than a dozen.
SHORTLIST = 12

_ANCHORS = [
    claim(subject, option)
    for subject, options in {
        "subject": ("dog", "bicycle", "teapot"),
        "color": ("pink", "turquoise", "gold"),
        "background": ("forest", "kitchen", "city street"),
    }.items()
    for option in options
]
_NO_ANSWER = re.compile(
    r"\b(sorry|cannot|can['\u2019]?t|unable|not (able|possible|visible|applicable|clear)|as an ai|unanswerable)\b"
    r"|^(i|there (is|are) no|no|none|nothing|unknown|unclear|n/a)\b",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"^(the|this) (\w+ ){0,4}?(image|picture|photo) (is( of)?|shows|features|depicts|consists of) ", re.IGNORECASE
)


@dataclass(frozen=True)
class Listed:
    """A knob's shortlist. The empty option is never asked about: it wins where all the others get a no."""

    axis: str
    knob: str
    options: list[str]
    blank: Vector

    @property
    def claims(self) -> list[str]:
        return [claim(topic(self.axis, self.knob), option) for option in self.options if option]

    def reading(self, log_odds: dict[str, float]) -> Reading:
        subject = topic(self.axis, self.knob)
        seen = np.array([log_odds[claim(subject, option)] if option else 0.0 for option in self.options])
        return Reading(seen, self.blank, may_be_absent="" in self.options)


@dataclass(frozen=True)
class Described:
    """The model's own words for an axis, or for an open knob."""

    axis: str
    knob: str | None
    question: str
    answer: tuple[int, ...]
    text: str


class Reference:
    def __init__(self, model: "VisionModel", picture: Image.Image, rubric: Rubric) -> None:
        knobs = [(name, knob, choice) for name, axis in rubric.axes.items() for knob, choice in axis.knobs.items()]
        claims = [claim(topic(axis, knob), o) for axis, knob, choice in knobs for o in choice.options if o]
        on_grey, _ = model.read(model.look(Image.new("RGB", (448, 448), "grey")), [*_ANCHORS, *claims])
        self.unit = unit_of(on_grey[: len(_ANCHORS)])
        blank = self.in_units(claims, on_grey[len(_ANCHORS) :])
        look = model.look(picture)
        self.log_odds = self.in_units(claims, model.read(look, claims)[0]) if claims else {}
        self.listed = [
            self._shortlist(axis, knob, choice.options, blank) for axis, knob, choice in knobs if any(choice.options)
        ]

        asked: list[tuple[str, str | None, str]] = [
            (name, None, open_question(topic(name), axis.question))
            for name, axis in rubric.axes.items()
            if axis.question or not axis.knobs
        ]
        asked += [(axis, knob, open_question(topic(axis, knob))) for axis, knob, choice in knobs if choice.open]
        answers = model.describe(look, [question for _, _, question in asked])
        self.described = [
            Described(axis, knob, question, answer, text)
            for (axis, knob, question), answer in zip(asked, answers, strict=True)
            if (text := tidy(model.text(answer)))
        ]

    def in_units(self, claims: list[str], log_odds: Vector) -> dict[str, float]:
        return dict(zip(claims, (log_odds / self.unit).tolist(), strict=True))

    def _shortlist(self, axis: str, knob: str, options: list[str], blank: dict[str, float]) -> Listed:
        on_grey = Listed(axis, knob, options, np.zeros(len(options))).reading(blank).seen
        evidence = Listed(axis, knob, options, on_grey).reading(self.log_odds).evidence
        kept = np.sort(np.argsort(-evidence, kind="stable")[:SHORTLIST])
        return Listed(axis, knob, [options[i] for i in kept], on_grey[kept])


def tidy(answer: str) -> str:
    """The gist of an answer, or nothing for a refusal or an empty one."""
    text = _PREAMBLE.sub("", " ".join(answer.split())).strip(" ,;:*\"'").lower()
    return "" if _NO_ANSWER.search(text) or not re.search(r"\w", text) else text
