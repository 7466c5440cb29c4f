"""What the judge found, as data. Every sentence of a report is made here, and none is parsed back."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    NO_OPTION_FITS = "no option fits"
    NO_ANSWER = "no answer"
    WHOLE_PICTURE = "whole picture"


class Action(StrEnum):
    SET = "set"
    """Give a knob one of its options, or say this of an axis that has none."""
    ADD = "add"
    """Add a phrase after a knob's option. Only a judge from elsewhere suggests this."""


@dataclass(frozen=True, slots=True)
class Suggestion:
    action: Action
    target: str
    """A knob, or an axis."""
    text: str

    def __str__(self) -> str:
        if self.action == Action.SET:
            return f"set {self.target}={self.text}"
        return f"add '{self.text}' to {self.target}"


@dataclass(frozen=True, slots=True)
class Finding:
    """One comparison on an axis: of a knob's options, of a description, or of the whole picture."""

    axis: str
    knob: str | None
    verdict: Verdict
    score: float
    clarity: float = 1
    reference: str = ""
    """What the judge sees in the reference. Empty for a knob's empty option."""
    generated: str | None = None
    """What it sees in the render, if it can name that."""
    suggestion: Suggestion | None = None

    @property
    def diff(self) -> str:
        match self.verdict:
            case Verdict.SAME:
                return f"both {self.reference or 'none'}"
            case Verdict.DIFFERS:
                generated = "something else" if self.generated is None else self.generated or "none"
                return f"ref {self.reference or 'none'}, gen {generated}"
            case Verdict.NO_OPTION_FITS:
                return f"no option fits; ref {self.reference or 'unreadable'}"
            case Verdict.NO_ANSWER:
                return "unreadable, so scored as the whole picture"
            case Verdict.WHOLE_PICTURE:
                return "the whole picture"

    @property
    def note(self) -> str:
        """What the user should know, if anything."""
        match self.verdict:
            case Verdict.NO_OPTION_FITS:
                seen = f' The judge sees "{self.reference}".' if self.reference else ""
                return f"{self.knob}: no option fits the reference.{seen} Add one that does."
            case Verdict.NO_ANSWER:
                return f"{self.axis}: the judge gave no answer, so the likeness of the whole picture stands in."
        return ""
