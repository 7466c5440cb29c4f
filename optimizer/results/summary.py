"""What a study has found."""

from functools import cached_property
from typing import Any

from PIL import Image

from bridge.workflow import Workflow
from comfy_nodes.common.defaults import GOOD_SCORE

from ..search import TrialRecord, best_of, confirm
from ..study.oddities import oddities
from ..study.study import Study
from ..study.trial_attrs import proposal_attrs

# What a score means, from the highest down. docs/judge.md has the pictures behind them.
_MATCHES = (
    (GOOD_SCORE, "a close match"),
    (0.7, "a fair match, with visible differences"),
    (0.5, "only a loose match"),
    (0, "a poor match"),
)


def in_words(score: float) -> str:
    return next(words for least, words in _MATCHES if score >= least)


def describe(trial: TrialRecord) -> dict[str, Any]:
    """A trial for scripts."""
    assert trial.report
    return {
        "trial": trial.number,
        "score": trial.score,
        "knobs": trial.candidate.params,
        **proposal_attrs(trial),
        "axes": {name: {"score": axis.score, "diff": axis.diff} for name, axis in trial.report.axes.items()},
        "fix_suggestions": trial.report.fix_suggestions,
    }


class Summary:
    """A study at one moment. It stays as it is while the study goes on."""

    def __init__(self, study: Study) -> None:
        with study.locked() as record:
            self.name, self.header, self.space = study.name, record.header, record.space
            self.trials, self.stop_reason = record.scored(), record.stop_reason
            self.remarks = oddities(record)
            picked = [trial for trial in self.trials if trial.number == record.pick]
        self.storage, self.pictures = study.storage_name, study.pictures
        self.is_picked = bool(picked)
        self.best = best_of(picked or self.trials)
        self.reliable = confirm.most_reliable(self.trials)

    @cached_property
    def axes(self) -> list[str]:
        names: dict[str, object] = {}
        for trial in self.trials:
            names.update(trial.report.axes if trial.report else {})
        return list(names)

    @cached_property
    def workflow(self) -> Workflow | None:
        return Workflow.from_dict(self.header.workflow) if self.header.workflow else None

    @cached_property
    def reference(self) -> Image.Image | None:
        return self.pictures.open(self.header.references[0]) if self.header.references else None

    @cached_property
    def best_picture(self) -> Image.Image | None:
        return self.pictures.open(self.best.picture_id) if self.best and self.best.picture_id else None

    def to_dict(self) -> dict[str, Any]:
        most_reliable = None
        if reliable := self.reliable:
            prompt = reliable.best.candidate.prompt
            most_reliable = {"prompt": prompt, "mean": reliable.mean, "spread": reliable.spread, "n": reliable.n}
        return {
            "study": self.name,
            "trials": len(self.trials),
            "stop_reason": self.stop_reason,
            "best": describe(self.best) if self.best else None,
            "most_reliable": most_reliable,
        }
