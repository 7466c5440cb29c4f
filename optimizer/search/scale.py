"""Stretch the scores of a judge that keeps to a narrow band, such as 0.55 to 0.75. The option model expects 0 to 1."""

import math
from dataclasses import replace

import numpy as np

from . import priors
from .evidence import Group, Table


def on_full_scale(groups: list[Group], table: Table) -> list[Group]:
    """The groups, stretched only as far as the trials so far show that the judge's band is narrow."""
    if table.is_our_judge:  # Its scale is known.
        return groups
    scored = []
    for group in groups:
        known = group.scores[np.isfinite(group.scores)]
        if group.knobs and len(known) and not group.is_second_opinion:
            scored.append(replace(group, scores=known))
    if not scored:
        return groups

    # The lowest and the highest score so far, and where each would lie on a full scale.
    # A score is a mean over its knobs, so the more they are, the closer it keeps to the middle.
    poorest = min(scored, key=lambda group: (group.scores.min(), len(group.knobs)))
    lowest = poorest.scores.min()
    bottom = priors.MIDDLE_SCORE - priors.LOWEST_BELOW_MIDDLE / math.sqrt(len(poorest.knobs))
    fewest_knobs = min(len(group.knobs) for group in scored)
    highest = max(group.scores.max() for group in scored)
    top = priors.MIDDLE_SCORE + (1 - priors.MIDDLE_SCORE) / math.sqrt(fewest_knobs)

    # The line through these two points gives the band's ends. Until a right option was met, its top is unknown.
    ceiling = 1.0
    if _has_met_a_right_option(groups, table, fewest_knobs):
        width = max(highest - lowest, priors.NARROWEST_BAND) / (top - bottom)
        ceiling = min(1, highest + (1 - top) * width)
    floor = max(0, lowest - bottom * (ceiling - lowest) / (1 - bottom))
    floor *= 1 - math.exp(-sum(len(group.scores) for group in scored) / priors.SCORES_TO_SEE_THE_FLOOR)

    if ceiling - floor > priors.WIDEST_BAND:
        return groups
    band = max(ceiling - floor, priors.NARROWEST_BAND)
    return [replace(group, scores=(group.scores - floor) / band) for group in groups]


def _has_met_a_right_option(groups: list[Group], table: Table, fewest_knobs: int) -> bool:
    knobs = table.space.judged_knobs
    lists_tried = sum(len(np.unique(table.choices[knob])) / len(table.space.params[knob]) for knob in knobs)
    is_enough = lists_tried >= min(priors.LISTS_TO_MEET_A_RIGHT_OPTION, len(knobs))
    return is_enough and len(table.done) >= 2 * fewest_knobs
