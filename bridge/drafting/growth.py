"""Find the words that a space lacks, from what its best render has missed, got wrong or drawn in excess."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from comfy_nodes.common.defaults import GOOD_SCORE
from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.reading import SHORTLIST

from ..space import SearchSpace
from ..space.space import UNWANTED
from .aspects import ASPECTS, Aspect
from .length import fits
from .offers import SURE, Offer, Scout
from .viewing import View

CHECKED, ADDED = 3, 2  # Phrases of a knob, after one render.
IN_RESERVE = 2  # A knob with more untried options than this needs no new ones yet.
BETTER_BY = 0.5  # Before any render, a phrase must be seen this much better than every option.
MISSING, MISSING_FOR_A_KNOB = 0.6, 1.0  # How much more of a phrase the reference must show than the render.
PLAIN_MATCH = 1.2  # From here on, the embedding's word for a look is enough.
PLAINLY_WRONG, PATIENCE = 0.4, 5  # A knob's score, and the options that it gets to mend that.
MOST_UNWANTED = 3


@dataclass
class Growth:
    options: dict[str, list[str]] = field(default_factory=dict)
    """By knob, which may be a new one."""
    excess: list[str] = field(default_factory=list)
    """What the render shows and the reference does not."""


@dataclass(frozen=True)
class State:
    """Of the search, by knob."""

    chosen: Mapping[str, str]
    """The options of the render that is looked at."""
    scores: Mapping[str, float]
    """Of that render."""
    tried: Mapping[str, Collection[str]]
    """In any render."""


def before_any_render(space: SearchSpace, reference: View) -> Growth:
    """For the open knobs of a written space, so that no render is spent on a list that lacks the right word."""
    scout, growth = Scout(reference, space), Growth()
    knobs = [knob for knob in space.open_knobs if space.weight_of(space.axis_of(knob))]
    listed = scout.listed(list(space.judged_knobs), CHECKED)
    chosen = {knob: offers[0].phrase for knob, offers in listed.items() if offers}
    for knob, offers in scout.offers(knobs, chosen, CHECKED).items():
        to_beat = max((offer.seen + BETTER_BY for offer in listed[knob]), default=0)
        if better := [offer.phrase for offer in offers if offer.vote > 0 and offer.seen > to_beat]:
            growth.options[knob] = better[:ADDED]
    return growth


def after_a_render(space: SearchSpace, reference: View, render: View, state: State) -> Growth:
    scout, growth, chosen = Scout(reference, space), Growth(), state.chosen
    short_of_words = [knob for knob in space.open_knobs if _is_short_of_words(space, knob, state)]
    uncovered = [name for name in ASPECTS if space.open and name not in space.knobs and scout.applies(name)]
    # While a knob is plainly wrong, the other differences may only follow from it. A style is a medium's other half.
    if any(score < PLAINLY_WRONG and len(state.tried[knob]) < PATIENCE for knob, score in state.scores.items()):
        uncovered = [name for name in uncovered if name == "style"]
    offers = scout.offers([*short_of_words, *uncovered], chosen, CHECKED, render)
    things = {knob: chosen.get(knob, "") for knob in space.open_knobs if space.dialect}
    for knob, (offer,) in scout.colored(things, render).items():
        if offer.phrase not in space.knobs[knob].options and _is_missed(offer):
            growth.options[knob] = [offer.phrase]
    missed = {knob: [offer for offer in found if _is_missed(offer)] for knob, found in offers.items()}

    for knob in short_of_words:
        if missed[knob]:
            phrases = [*growth.options.get(knob, ()), *(offer.phrase for offer in missed[knob])]
            growth.options[knob] = list(dict.fromkeys(phrases))[:ADDED]
    # One new knob at a time, since one difference often shows in several aspects.
    differences = [name for name in uncovered if missed[name] and missed[name][0].missing >= MISSING_FOR_A_KNOB]
    if differences:
        knob = max(differences, key=lambda name: missed[name][0].merit)
        options = [*(offer.phrase for offer in missed[knob]), ""]
        if fits(space.with_growth({knob: options})):
            growth.options[knob] = options

    if space.open and scout.applies("detail"):
        growth.excess = _excess(space, reference, render, chosen)
        known = space.knobs[UNWANTED].options if UNWANTED in space.knobs else []
        new = [phrase for phrase in growth.excess if phrase not in known]
        if new and space.negative is not None and len(known) <= MOST_UNWANTED:
            growth.options[UNWANTED] = [*new, ""]
    return growth


def _is_short_of_words(space: SearchSpace, knob: str, state: State) -> bool:
    """A long list of the user's own is never tried through, so there only what the judge has added counts."""
    if ASPECTS.get(knob, Aspect(is_noun=True)).is_noun and state.scores.get(knob, 0) >= GOOD_SCORE:
        return False  # Any other phrase would name another thing.
    added = space.grown.get(knob, [])
    waiting = space.knobs[knob].options if space.open else added
    untried = [option for option in waiting if option and option not in state.tried[knob]]
    return bool(space.weight_of(space.axis_of(knob))) and len(untried) <= IN_RESERVE and len(waiting) < SHORTLIST


def _is_missed(offer: Offer) -> bool:
    is_there = offer.is_sure or (offer.match >= PLAIN_MATCH and not offer.chance)
    return is_there and offer.missing >= MISSING


def _excess(space: SearchSpace, reference: View, render: View, chosen: Mapping[str, str]) -> list[str]:
    """The same search the other way round."""
    offers = Scout(render, space).offers(["detail"], chosen, CHECKED, reference)["detail"]
    in_reference = reference.votes(offer.claim for offer in offers)
    return [offer.phrase for offer in offers if offer.vote >= SURE and in_reference[offer.claim] < YES][:1]
