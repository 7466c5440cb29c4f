"""What a calibration tells its front end. Remarks for the user go through `logging` instead."""

from dataclasses import dataclass
from pathlib import Path

from bridge.drafting.growth import Growth

from ..results import Summary
from ..search import TrialRecord
from ..study.plan import Ending


@dataclass(frozen=True)
class Started:
    """The study is open, and every stored render has its score."""

    study: str
    earlier: list[TrialRecord]
    budget: int


@dataclass(frozen=True)
class TrialFinished:
    trial: TrialRecord


@dataclass(frozen=True)
class Rescored:
    """The space has grown, so the trials may have other scores than were told."""

    trials: list[TrialRecord]
    growth: Growth
    """The judge's part in that."""


@dataclass(frozen=True)
class Finished:
    """The last event, also after an error or Ctrl-C, as long as the study can be read."""

    ending: Ending
    summary: Summary
    folder: Path | None
    """Where the results were written, if anywhere."""


Event = Started | TrialFinished | Rescored | Finished
