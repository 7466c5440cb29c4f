"""A trial as the user attrs that people and scripts read in Optuna, and back."""

from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial

from bridge.space import SearchSpace
from comfy_nodes.common.report import Report

from ..search import Proposal, TrialRecord

SCORE, DIFF = "score_", "diff_"


def proposal_attrs(proposal: Proposal) -> dict[str, Any]:
    candidate = proposal.candidate
    attrs: dict[str, Any] = {
        "prompt": candidate.prompt,
        "negative": candidate.negative,
        "seed": candidate.seed,
        "stage": str(proposal.stage),
    }
    if candidate.added:
        attrs["added"] = candidate.added
    return attrs


def report_attrs(report: Report) -> dict[str, Any]:
    """Flat, since the dashboard plots only attrs that are plain numbers."""
    attrs: dict[str, Any] = {"fix_suggestions": report.fix_suggestions}
    for name, axis in report.axes.items():
        attrs |= {f"{SCORE}{name}": axis.score, f"{DIFF}{name}": axis.diff}
    return attrs


def from_optuna(trial: FrozenTrial, space: SearchSpace) -> TrialRecord:
    attrs = trial.user_attrs
    candidate = space.candidate(trial.params, attrs.get("added"), attrs.get("seed"))
    candidate = replace(candidate, prompt=attrs.get("prompt", candidate.prompt))
    report = None
    if trial.value is not None:
        names = [key.removeprefix(SCORE) for key in attrs if key.startswith(SCORE)]
        axes = {name: {"score": attrs[SCORE + name], "diff": attrs.get(DIFF + name)} for name in names}
        suggestions = attrs.get("fix_suggestions")
        report = Report.parse({"overall_score": trial.value, "axes": axes, "fix_suggestions": suggestions})
    return TrialRecord(candidate, attrs.get("stage", ""), trial.number, report)
