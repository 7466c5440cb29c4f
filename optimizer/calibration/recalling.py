"""What other studies' renders say to a new study before its first: which words draw what its reference shows."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from bridge.drafting.aspects import ASPECTS
from bridge.space import SearchSpace
from comfy_nodes.common.rubric import WHOLE_LOOK
from comfy_nodes.judge.glancing import score_at_a_glance
from comfy_nodes.judge.likeness import likeness

from ..study.identity import StudyIdentity
from ..study.record import Record
from ..study.revising import Judging, revise
from ..study.sharing import Note, Sharing

LOOKS_ALIKE = 0.8  # An earlier render that is this like the reference in style lends its words for that.

log = logging.getLogger(__name__)


def recall_earlier_renders(sharing: Sharing, space: SearchSpace, judging: Judging, identity: StudyIdentity) -> None:
    """It is stored, and done only once, so that the study goes on the same whatever becomes of the others."""
    study = sharing.study
    with study.locked() as record:
        revision = record.revision
        if record.stored_trials or revision.expected or revision.grown or not revision.judge:
            return

        def notes() -> Iterable[Note]:
            return sharing.earlier(identity.server, identity.files, str(revision.judge))

        if grown := space.with_growth(_words_for_the_look(record, notes())).grown:
            revise(study, space.with_gains(revision.added_options, grown), judging, grown=grown)
        if expected := _expected_scores(record, notes()):
            revise(study, record.space, judging, expected=expected)
            log.info("Other studies' renders guide the first guess.")


def _words_for_the_look(record: Record, notes: Iterable[Note]) -> dict[str, list[str]]:
    """For open knobs. Only the vocabulary's, since another study's own words may be anything."""
    knobs, checklist = [knob for knob in WHOLE_LOOK if knob in record.space.open_knobs], record.checklist
    found: dict[str, tuple[float, str]] = {}
    for note in notes if knobs else ():
        assert checklist
        look = likeness(checklist.features, note.features, "style") if note.features else 0
        for knob in knobs:
            if look >= LOOKS_ALIKE and note.options.get(knob) in ASPECTS[knob].vocabulary:
                found[knob] = max(found.get(knob, (0, "")), (look, note.options[knob]))
    return {knob: [option] for knob, (_, option) in found.items()}


def _expected_scores(record: Record, notes: Iterable[Note]) -> dict[str, dict[str, float]]:
    """An option that the generator ignores, or draws as something else, gets a low one."""
    checklist, revision = record.checklist, record.revision
    assert checklist
    blank = record.reading(str(revision.judge), revision.odd).blank
    knobs = [listed for listed in checklist.listed if listed.best and listed.has_a_fitting_option]
    options = {listed.knob: set(record.space.knobs[listed.knob].options) for listed in knobs}
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for note in notes:
        assert note.features
        for listed in knobs:
            for option in options[listed.knob].intersection(note.options.values()):
                scores[listed.knob][option].append(score_at_a_glance(checklist, listed, blank, note.features))
    return {
        knob: {option: round(fmean(seen), 2) for option, seen in sorted(found.items())}
        for knob, found in scores.items()
    }
