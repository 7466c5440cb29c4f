"""What a study has found."""

from functools import cached_property
from typing import Any

from ..search import Attempt, finals, ranked
from ..study import StoredStudy


def describe(attempt: Attempt) -> dict[str, Any]:
    """A trial for scripts."""
    assert attempt.report
    return {
        "trial": attempt.number,
        "score": attempt.score,
        "knobs": attempt.candidate.params,
        **attempt.user_attrs(),
        "axes": {name: {"score": axis.score, "diff": axis.diff} for name, axis in attempt.report.axes.items()},
        "fix_suggestions": attempt.report.fix_suggestions,
    }


class Summary:
    def __init__(self, study: StoredStudy) -> None:
        self.study, self.attempts = study, study.attempts()
        self.best = next(iter(ranked(self.attempts)), None)
        self.reliable = finals.most_reliable(self.attempts)

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(name for attempt in self.attempts if attempt.report for name in attempt.report.axes))

    def to_dict(self) -> dict[str, Any]:
        reliable = self.reliable
        return {
            "study": self.study.name,
            "trials": len(self.attempts),
            "stop_reason": self.study.stop_reason,
            "best": self.best and describe(self.best),
            "most_reliable": reliable
            and {
                "prompt": reliable.best.candidate.prompt,
                "mean": reliable.mean,
                "spread": reliable.spread,
                "n": reliable.n,
            },
        }
