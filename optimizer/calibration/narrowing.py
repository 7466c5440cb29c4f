"""Bring a space down to what the references decide."""

import logging
from dataclasses import replace
from functools import cache

from bridge.drafting.draft import shared_things
from bridge.drafting.viewing import View
from bridge.space import SearchSpace
from comfy_nodes.common.errors import InputError
from comfy_nodes.judge.differences import differences_in
from comfy_nodes.judge.judge import features_of
from comfy_nodes.judge.odd_ones import odd_ones

from ..study.references import differences, odd_one_out
from ..study.revising import Judging

COMPARED_WITH = 3  # So many of the most typical references. Beside only one, a slip of the model would decide.

log = logging.getLogger(__name__)


def without_odd_ones(judging: Judging, space: SearchSpace) -> Judging:
    pictures = judging.references.pictures
    if len(pictures) < 3:  # Of two, neither is the odd one.
        return judging
    views = [View(judging.judge, picture) for picture in pictures]

    @cache
    def things_in(*positions: int) -> set[str]:
        return shared_things([views[position] for position in positions])

    def shares_words(position: int, core: list[int]) -> bool | None:
        if space.match == "style" or not things_in(*core):
            return None
        agrees = [bool(things_in(*core) & things_in(position, other)) for other in core[:COMPARED_WITH]]
        return agrees.count(True) >= agrees.count(False)

    features = [features_of(judging.judge, picture) for picture in pictures]
    return replace(judging, odd=odd_ones(features, space.match, shares_words))


def narrowed(space: SearchSpace, judging: Judging) -> SearchSpace:
    """Without the knobs and axes in which the references differ. The user is told of all that is left out."""
    for position in judging.odd:
        log.warning("%s", odd_one_out(judging.references.names[position]))
    left_out = space.left_out
    if left_out is None and len(judging.pictures) > 1:
        left_out = differences_in(space.rubric, judging.read(space))
    if not left_out:
        return space
    smaller = space.without(left_out).with_keys(left_out=left_out)
    if not smaller.knobs:
        raise InputError(
            f"The references differ in every knob of {space.name}: {', '.join(left_out)}. "
            "Choose pictures that share something, or add --each for a study of every picture."
        )
    log.info("%s", differences(left_out))
    return smaller
