"""A study as plain JSON, for the one view that the panel and the report share: comfy_nodes/web/study."""

from dataclasses import asdict
from typing import Any

from comfy_nodes.common.defaults import GOOD_SCORE

from ..search import Stage, TrialRecord
from ..study.plan import Ending
from .advice import advice
from .effects import knob_effects
from .summary import Summary, in_words


def study_view(summary: Summary, *, with_analysis: bool = True) -> dict[str, Any]:
    """The analysis fits the search's model, which takes far longer than the rest."""
    groups: dict[str, int] = {}
    for trial in summary.trials:
        groups.setdefault(trial.candidate.render_key, trial.number)
    reliable = None
    if found := summary.reliable:
        group = groups[found.best.candidate.render_key]
        reliable = {
            "trial": found.best.number,
            "group": group,
            "mean": found.mean,
            "spread": found.spread,
            "n": found.n,
        }
    view: dict[str, Any] = {
        "name": summary.name,
        "reference": summary.reference_id,
        "references": [
            {"name": one.name, "picture": one.picture_id, "is_odd": one.is_odd} for one in summary.references
        ],
        "left_out": summary.space.left_out or [],
        "reusable_prompt": summary.reusable_prompt,
        "winner": summary.best.number if summary.best else None,
        "is_picked": summary.is_picked,
        "gain": summary.gain,
        "reliable": reliable,
        "good_score": GOOD_SCORE,
        "axes": summary.axes,
        "uncounted": [axis for axis in summary.axes if not summary.space.weight_of(axis)],
        "trials": [_trial(trial, groups[trial.candidate.render_key]) for trial in summary.trials],
        "preferences": [list(pair) for pair in summary.preferences],
        "has_failed": summary.stop_reason.startswith(Ending.ERROR),
        "error": "" if any(reason in summary.stop_error for reason in summary.failures) else summary.stop_error,
        "failures": [{"reason": reason, "trials": numbers} for reason, numbers in summary.failures.items()],
    }
    if with_analysis:
        view["analysis"] = {"advice": advice(summary), "effects": list(map(asdict, knob_effects(summary)))}
    return view


def _trial(trial: TrialRecord, group: int) -> dict[str, Any]:
    """`group` is the number of the first trial that differs from it in nothing but the seed."""
    assert trial.report
    candidate = trial.candidate
    return {
        "number": trial.number,
        "group": group,
        "picture": trial.picture_id,
        "score": trial.score,
        "match": in_words(trial.score),
        "stage": str(trial.stage),
        "is_on_fresh_seed": trial.stage in (Stage.SEED, Stage.CONFIRM),
        "prompt": candidate.prompt,
        "negative": candidate.negative,
        # As text, since JavaScript rounds a whole number beyond 2**53.
        "seed": str(candidate.seed),
        "inputs": {address: str(value) for address, value in candidate.inputs.items()},
        "axes": {name: {"score": axis.score, "diff": axis.diff} for name, axis in trial.report.axes.items()},
    }
