"""Find the words that a space lacks, from what its best render has missed, got wrong or drawn in excess."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from comfy_nodes.common.defaults import GOOD_SCORE
from comfy_nodes.judge.evidence import YES
from comfy_nodes.judge.reading import SHORTLIST

from ..space import SearchSpace
from ..space.space import UNWANTED
from .aspects import ASPECTS, Aspect
from .length import fits
from .offers import SURE, Offer, Offers, checked
from .viewing import View
from .words import Words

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


def before_any_render(space: SearchSpace, references: Sequence[View]) -> Growth:
    """For the open knobs of a written space, so that no render is spent on a list that lacks the right word."""
    words, growth = Words(references, space), Growth()
    knobs = [knob for knob in space.open_knobs if space.weight_of(space.axis_of(knob))]
    options = {name: dict.fromkeys(filter(None, knob.options), 0.0) for name, knob in space.judged_knobs.items()}
    listed = checked(words, options, CHECKED)
    chosen = {knob: offers[0].phrase for knob, offers in listed.items() if offers}
    for knob, offers in checked(words, words.new_for(knobs, chosen), CHECKED).items():
        to_beat = max((offer.seen + BETTER_BY for offer in listed[knob]), default=0)
        if better := [offer.phrase for offer in offers if offer.vote > 0 and offer.seen > to_beat]:
            growth.options[knob] = better[:ADDED]
    return growth


def after_a_render(space: SearchSpace, references: Sequence[View], render: View, state: State) -> Growth:
    words = Words(references, space)
    short_of_words = [knob for knob in space.open_knobs if _is_short_of_words(space, knob, state)]
    uncovered = _uncovered(words, state)
    phrases = words.new_for([*short_of_words, *uncovered], state.chosen, rewords=True)
    missed = _missed(checked(words, phrases, CHECKED, render))
    things = {knob: state.chosen.get(knob, "") for knob in space.open_knobs if space.dialect}
    colored = _missed(checked(words, words.with_colors(things), 1, render))

    growth = Growth()
    for knob in space.open_knobs:
        offered = dict.fromkeys(offer.phrase for offer in (*colored.get(knob, ()), *missed.get(knob, ())))
        if new := [phrase for phrase in offered if phrase not in space.knobs[knob].options]:
            growth.options[knob] = new[:ADDED]
    growth.options |= _new_knob(space, {name: missed[name] for name in uncovered})
    # Where the references differ, a render fills that in by chance, and this is no excess.
    if space.open and words.applies("detail") and not space.left_out:
        growth.excess = _excess(space, references, render, state.chosen)
        unwanted = space.knobs[UNWANTED].options if UNWANTED in space.knobs else []
        if growth.excess and len(unwanted) <= MOST_UNWANTED:
            growth.options[UNWANTED] = [*growth.excess, ""]
    return growth


def _uncovered(words: Words, state: State) -> list[str]:
    """While a knob is plainly wrong, other differences may only follow from it. A style is a medium's other half."""
    names = [name for name in ASPECTS if words.space.open and name not in words.space.knobs and words.applies(name)]
    if any(score < PLAINLY_WRONG and len(state.tried[knob]) < PATIENCE for knob, score in state.scores.items()):
        return [name for name in names if name == "style"]
    return names


def _new_knob(space: SearchSpace, missed: Offers) -> dict[str, list[str]]:
    """One at most, since one difference often shows in several aspects."""
    names = [name for name, offers in missed.items() if offers and offers[0].missing >= MISSING_FOR_A_KNOB]
    if not names:
        return {}
    name = max(names, key=lambda name: missed[name][0].merit)
    knob = {name: [*(offer.phrase for offer in missed[name]), ""]}
    return knob if fits(space.with_growth(knob)) else {}


def _is_short_of_words(space: SearchSpace, knob: str, state: State) -> bool:
    """A long list of the user's own is never tried through, so there only what the judge has added counts."""
    if ASPECTS.get(knob, Aspect(is_noun=True)).is_noun and state.scores.get(knob, 0) >= GOOD_SCORE:
        return False  # Any other phrase would name another thing.
    added = space.grown.get(knob, [])
    waiting = space.knobs[knob].options if space.open else added
    untried = [option for option in waiting if option and option not in state.tried[knob]]
    return bool(space.weight_of(space.axis_of(knob))) and len(untried) <= IN_RESERVE and len(waiting) < SHORTLIST


def _missed(offers: Offers) -> Offers:
    return {knob: list(filter(_is_missed, found)) for knob, found in offers.items()}


def _is_missed(offer: Offer) -> bool:
    is_there = offer.is_sure or (offer.match >= PLAIN_MATCH and not offer.chance)
    return is_there and offer.missing >= MISSING


def _excess(space: SearchSpace, references: Sequence[View], render: View, chosen: Mapping[str, str]) -> list[str]:
    """The same search the other way round."""
    words = Words([render], space)
    offers = checked(words, words.new_for(["detail"], chosen, rewords=True), CHECKED, references[0])["detail"]
    each = [reference.votes(offer.claim for offer in offers) for reference in references]
    return [offer.phrase for offer in offers if offer.vote >= SURE and all(votes[offer.claim] < YES for votes in each)][
        :1
    ]
