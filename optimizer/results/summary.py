"""What a study has found."""

from functools import cached_property
from typing import Any

from PIL import Image

from bridge.space.own_part import reusable_prompt
from bridge.workflow import Workflow
from comfy_nodes.common.defaults import GOOD_SCORE

from ..search import Stage, TrialRecord, confirm
from ..study.oddities import oddities
from ..study.record import Record
from ..study.references import about_the_references, references_of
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
            self.stop_error, self._stored_workflow = record.stop_error, record.workflow
            self.remarks, self.failures = oddities(record), _failures(record)
            self.best, self.preferences = record.winner(), record.preferences
            self.is_picked = bool(self.best and self.best.number == record.pick)
            self.reading, self.allowed = record.reference_report(), record.allowed
            self.references, self.about_the_references = references_of(record), about_the_references(record)
            self.shared_renders = sum(bool(record.stored_trials[trial.number].origin) for trial in self.trials)
        self.storage, self.pictures = study.storage_name, study.pictures
        self.baseline = next(iter(self.trials), None)
        self.reliable = confirm.most_reliable(self.trials)

    @property
    def gain(self) -> str:
        """What the search has added to the first render, in a sentence."""
        best, first = self.best, self.baseline
        if not (best and first):
            return ""
        baseline = "the given prompt" if first.stage == Stage.GIVEN else "the first render"
        if round(best.score - first.score, 2) <= 0:
            return f"No gain over {baseline} ({first.score:.2f})." if len(self.trials) > 1 else ""
        renders = self.trials.index(best) + 1
        return f"{best.score - first.score:+.2f} over {baseline} ({first.score:.2f}), in {renders} renders."

    @cached_property
    def axes(self) -> list[str]:
        names: dict[str, object] = {}
        for trial in self.trials:
            names.update(trial.report.axes if trial.report else {})
        return list(names)

    @cached_property
    def workflow(self) -> Workflow | None:
        return Workflow.from_dict(self._stored_workflow) if self._stored_workflow else None

    @cached_property
    def reference(self) -> Image.Image | None:
        return self.pictures.open(self.reference_id) if self.reference_id else None

    @property
    def reference_id(self) -> str | None:
        """Of the one that stands beside a render."""
        return next((reference.picture_id for reference in self.references if not reference.is_odd), None)

    @property
    def reusable_prompt(self) -> str | None:
        return reusable_prompt(self.space, self.best.candidate) if self.best else None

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
            "references": [reference.name for reference in self.references],
            "odd_ones": [reference.name for reference in self.references if reference.is_odd],
            "left_out": self.space.left_out or [],
            "trials": len(self.trials),
            "shared_renders": self.shared_renders,
            "stop_reason": self.stop_reason,
            "best": describe(self.best) if self.best else None,
            "reusable_prompt": self.reusable_prompt,
            "baseline": describe(self.baseline) if self.baseline else None,
            "most_reliable": most_reliable,
        }


def _failures(record: Record) -> dict[str, list[int]]:
    """The numbers of the trials that failed, by reason."""
    failures: dict[str, list[int]] = {}
    for stored in record.stored_trials.values():
        if stored.failed:
            failures.setdefault(stored.failed.reason, []).append(stored.number)
    return failures
