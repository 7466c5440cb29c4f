"""Likeness on a grid of eleven levels: what is expected of an option, and how likely a score is given its options."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import priors
from .evidence import Floats

Array = NDArray[Any]

GRID = np.linspace(0, 1, 11, dtype=np.float32)
NOISES = np.array(priors.NOISE_LEVELS, dtype=np.float32)

# Along an axis as short as the grid, a matrix product sums several times faster than numpy's reductions do.
_RUNNING_SUM = np.triu(np.ones((len(GRID), len(GRID)), dtype=np.float32))


def normalised(weights: Array) -> Array:
    shares: Array = (weights / weights.sum(-1, keepdims=True)).astype(np.float32)
    return shares


def grid_sum(weights: Array) -> Array:
    total: Array = weights @ _RUNNING_SUM[:, -1]
    return total


def draw(weights: Array, rng: np.random.Generator) -> Array:
    """One index along the last axis, in proportion to the weights."""
    steps = weights @ _RUNNING_SUM if weights.shape[-1] == len(GRID) else weights.cumsum(-1)
    heights = rng.random((*steps.shape[:-1], 1), dtype=np.float32) * steps[..., -1:]
    drawn: Array = (steps >= heights).argmax(-1)
    return drawn


def _on_grid(bump: priors.Bump) -> Array:
    return bump.share * normalised(np.exp(-0.5 * ((GRID - bump.mean) / bump.spread) ** 2))


RIGHT = np.sum([_on_grid(bump) for bump in priors.RIGHT_OPTION], axis=0)
NEAR = _on_grid(priors.NEAR_MISS)
POOR = _on_grid(priors.POOR_OPTION) + (1 - priors.POOR_OPTION.share) / len(GRID)


def score_log_likelihood(scores: Floats, slips: Sequence[Floats], *, is_axis: bool) -> Array:
    """(noises, trials, sums): the log-likelihood of each score, given the sum of its knobs' grid levels.

    `slips` has, for each knob, the chance per trial that the render ignored it. A score is the mean likeness of its
    knobs plus noise. In a slip, one knob's part of that mean is replaced by a typical and uncertain likeness.
    """
    knobs = len(slips)
    mean = np.linspace(0, 1, knobs * (len(GRID) - 1) + 1, dtype=np.float32)
    curve = priors.CURVE if is_axis and knobs > 1 else 0
    # An overall score is a mean of several axes, in which their noise partly cancels.
    noise = NOISES[:, None, None] / (1 if is_axis else knobs**0.5)
    observed = scores.clip(0, 1).astype(np.float32)[:, None]

    def density(likeness: Array, spread: Array) -> Array:
        expected = likeness * (1 - curve + curve * likeness)
        value: Array = np.exp(-0.5 * ((observed - expected) / spread) ** 2) / spread
        return value

    any_slip = 1 - np.prod([1 - chance for chance in slips], axis=0).astype(np.float32)[:, None]
    slipped_mean = mean - (mean - priors.IGNORED_LIKENESS) / knobs
    slip_variance = (priors.IGNORED_SPREAD / knobs) ** 2 * (1 + priors.SECOND_SLIP * (knobs - 1))
    as_asked, slipped = density(mean, noise), density(slipped_mean, np.sqrt(noise**2 + slip_variance))
    table: Array = np.log((1 - any_slip) * as_asked + any_slip * slipped + priors.STRAY_SCORE)
    return table
