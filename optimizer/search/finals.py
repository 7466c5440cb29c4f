"""Render the best few prompts again on fresh seeds, since a good score may be the luck of one seed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from .attempts import Attempt, Proposal, Stage, ranked

FRESH_SEEDS = 2
MIN_BUDGET = 20
CLOSE_ENOUGH = 0.1


@dataclass(frozen=True)
class Reliability:
    best: Attempt
    mean: float
    spread: float
    n: int


def pending(attempts: Sequence[Attempt], budget: int, avoid: Collection[str] = ()) -> list[Proposal]:
    """The re-renders still owed to the finalists: two of them from 20 trials, three from 30."""
    if budget < MIN_BUDGET:
        return []
    searched = ranked(attempt for attempt in attempts if attempt.stage != Stage.CONFIRM)[: min(3, budget // 10)]
    finalists = [a.candidate for a in searched if a.score >= searched[0].score - CLOSE_ENOUGH]
    done = {(attempt.candidate.recipe, attempt.candidate.seed) for attempt in attempts}
    # All finalists meet the same seeds, which makes their means comparable. Many nodes take only 31 bits.
    again = [replace(c, seed=(c.seed + step) % 2**31) for step in range(1, FRESH_SEEDS + 1) for c in finalists]
    owed = {(c.recipe, c.seed): c for c in again if (c.recipe, c.seed) not in done and c.recipe not in avoid}
    return [Proposal(candidate, Stage.CONFIRM) for candidate in owed.values()]


def most_reliable(attempts: Sequence[Attempt]) -> Reliability | None:
    """Of the prompts rendered on several seeds, the one with the best mean."""
    by_recipe: dict[str, list[Attempt]] = {}
    for attempt in ranked(attempts):
        by_recipe.setdefault(attempt.candidate.recipe, []).append(attempt)
    repeated = ((same[0], [attempt.score for attempt in same]) for same in by_recipe.values() if len(same) > 1)
    found = (Reliability(best, fmean(scores), stdev(scores), len(scores)) for best, scores in repeated)
    return max(found, key=lambda reliability: reliability.mean, default=None)
