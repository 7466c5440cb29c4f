"""The Python interface."""

from collections.abc import Callable, Mapping
from typing import Any

import optuna

from bridge import Outcome, Pending, Report

from .space import Candidate, SearchSpace
from .study import Lane, Limits, Store, open_study, run


def optimize(
    space: SearchSpace,
    evaluate: Callable[[Candidate], Mapping[str, Any]],
    trials: int = 40,
    search_seed: int = 0,
    storage: str | None = None,
    *,
    sampler: str = "guided",
    target: float | None = None,
    patience: int | None = None,
    timeout: float | None = None,
    reading: Mapping[str, Any] | None = None,
) -> optuna.Study:
    """Run or resume a study until it holds `trials` finished trials.

    >>> space = SearchSpace.from_dict({"knobs": {"animal": ["cat", "fox", "owl"]}})
    >>> optimize(space, lambda candidate: {"overall_score": float("fox" in candidate.prompt)}).best_params
    {'animal': 'fox'}

    Args:
        space: What to vary. Its name is the study's.
        evaluate: Renders and judges a candidate, and returns a report. If it raises, or returns no usable score,
            the trial fails and is not counted. The third failure in a row is raised.
        trials: The number of finished trials to end with, earlier runs included.
        search_seed: The same seed and the same reports give the same prompts.
        storage: A `sqlite:///` or `postgresql://` URL. None keeps the study in memory and writes nothing.
        sampler: `guided`, or one of the plain `tpe`, `gp`, `random` and `greedy`.
        target: Stop searching at this score. Default: the space's.
        patience: Stop searching after this many trials without a better score.
        timeout: Start no render after this many seconds.
        reading: A report on the reference alone. Its `options` and suggestions guide the first trial.
    """
    limits = Limits(trials, target or space.target, patience, timeout)
    first = Report.parse(reading) if reading else None
    lane = Lane("evaluate", lambda claim: Pending(lambda: Outcome(Report.parse(evaluate(claim.candidate)))))
    with Store(storage) as store:
        ledger = open_study(store, space, read_reference=lambda: first)
        return run(ledger, [lane], limits, search_seed=search_seed, strategy=sampler)
