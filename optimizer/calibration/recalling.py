"""What other studies' renders say to a new study before its first: which words draw what its reference shows."""

import heapq
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

from bridge.drafting.aspects import ASPECTS
from bridge.space import Candidate, SearchSpace
from comfy_nodes.common.measurement import Measurement
from comfy_nodes.common.rubric import WHOLE_LOOK
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.glancing import score_at_a_glance
from comfy_nodes.judge.likeness import likeness

from ..study.identity import StudyIdentity
from ..study.revising import Judging, revise
from ..study.sharing import EarlierRender, Sharing

LOOKS_ALIKE = 0.8  # An earlier render that is this like the reference in style lends its words for that.
AT_HAND, WORTH_A_LOOK = 8, 0.3  # So many renders at most may become trials, from this likeness on.

log = logging.getLogger(__name__)


def recall_earlier_renders(sharing: Sharing, space: SearchSpace, judging: Judging, identity: StudyIdentity) -> None:
    """It is stored, and done only once, so that the study goes on the same whatever becomes of the others."""
    study = sharing.study
    with study.locked() as record:
        revision = record.revision
        if record.stored_trials or revision.expected or not (revision.judge and record.checklist):
            return
        earlier = list(sharing.earlier(identity.server, identity.files, revision.judge))
        if not revision.grown and (grown := space.with_growth(_look_words(space, record.checklist, earlier)).grown):
            revise(study, space.with_gains(revision.added_options, grown), judging, grown=grown)
        space, checklist, blank = record.space, record.checklist, record.reading(revision.judge, revision.odd).blank
        if expected := _expected_scores(space, checklist, blank, earlier):
            revise(study, space, judging, expected=expected, at_hand=_most_alike(space, checklist, earlier))
            log.info("Other studies' renders guide the first guess.")


def _look_words(space: SearchSpace, checklist: Checklist, earlier: Sequence[EarlierRender]) -> dict[str, list[str]]:
    """For open knobs. Only the vocabulary's, since another study's own words may be anything."""
    words = {}
    for knob in (knob for knob in WHOLE_LOOK if knob in space.open_knobs):
        looks = [
            (likeness(checklist.features, render.features, "style"), phrase)
            for render in earlier
            if (phrase := render.phrases.get(knob, "")) in ASPECTS[knob].vocabulary
        ]
        look, phrase = max(looks, default=(0, ""))
        if look >= LOOKS_ALIKE:
            words[knob] = [phrase]
    return words


def _expected_scores(
    space: SearchSpace, checklist: Checklist, blank: Measurement, earlier: Iterable[EarlierRender]
) -> dict[str, dict[str, float]]:
    """An option that the generator ignores, or draws as something else, gets a low one."""
    knobs = [listed for listed in checklist.listed if listed.best and listed.has_a_fitting_option]
    options = {listed.knob: set(space.knobs[listed.knob].options) for listed in knobs}
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for render in earlier:
        for listed in knobs:
            for option in options[listed.knob].intersection(render.phrases.values()):
                scores[listed.knob][option].append(score_at_a_glance(checklist, listed, blank, render.features))
    expected = {}
    for listed in (listed for listed in knobs if listed.knob in scores):
        means = {option: round(fmean(seen), 2) for option, seen in sorted(scores[listed.knob].items())}
        # A near miss that is known must not displace the judge's own favourite, of which nothing is.
        expected[listed.knob] = {listed.best: max(means.values())} | means
    return expected


def _most_alike(space: SearchSpace, checklist: Checklist, earlier: Iterable[EarlierRender]) -> list[Candidate]:
    found = []
    for render in earlier:
        if render.candidate.seed == space.seed and (candidate := space.respell(render.candidate)):
            found.append((checklist.likeness_of(render.features), candidate))
    best = heapq.nlargest(AT_HAND, found, key=lambda pair: (pair[0], pair[1].render_key))
    return [candidate for alike, candidate in best if alike >= WORTH_A_LOOK]
