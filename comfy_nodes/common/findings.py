"""What the judge found, as data. Every sentence of a report is made here, and none is parsed back."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    UNREADABLE = "unreadable"
    NO_OPTION_FITS = "no option fits"
    NO_ANSWER = "no answer"


class Action(StrEnum):
    SET = "set"
    """Give the knob one of its options."""
    ADD = "add"
    """Add a phrase of the judge's own."""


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
    """One comparison on an axis: of a knob's options, or of a description."""

    axis: str
    knob: str | None
    verdict: Verdict
    score: float | None = None
    clarity: float = 0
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
                generated = "differs" if self.generated is None else self.generated or "none"
                return f"ref {self.reference or 'none'}, gen {generated}"
            case Verdict.UNREADABLE:
                return "unreadable in the reference"
            case Verdict.NO_OPTION_FITS:
                return "no option fits the reference"
            case Verdict.NO_ANSWER:
                return "no answer"

    @property
    def note(self) -> str:
        """What the user should know, if anything."""
        match self.verdict:
            case Verdict.UNREADABLE:
                return (
                    f"{self.knob}: the judge cannot read it in the reference, so it does not count. Reword its options."
                )
            case Verdict.NO_OPTION_FITS:
                return f"{self.knob}: no option fits the reference, so it does not count. Add one that does."
            case Verdict.NO_ANSWER:
                return f"{self.axis}: the judge gave no answer, so it is left out."
        return ""
