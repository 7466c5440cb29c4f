"""The knobs and axes in which several references differ."""

from ..common.rubric import WHOLE_LOOK, Rubric
from .checklist import TOLERATED_GAP
from .pooling import weakest
from .reading import KnobInReference, Reading, knobs_in, open_questions

LAG = 1.2  # In evidence. An option this far behind a reference's best is not what that reference shows.


def differences_in(rubric: Rubric, reading: Reading) -> list[str]:
    """Those that do not count anyway are not named. Nor is what `match` says that the references share."""
    knobs = [knob for knob in knobs_in(rubric, reading) if rubric.weights[knob.axis]]
    differing = [knob.knob for knob in knobs if _differs(knob)]
    if rubric.match == "style":
        differing = [knob for knob in differing if knob not in WHOLE_LOOK]
    if rubric.match != "all" and len(differing) == len(knobs):
        differing = []
    for axis, knob, question in open_questions(rubric, []):
        if rubric.weights[axis] and not rubric.axes[axis].knobs and _has_no_one_answer(question, reading):
            differing.append(knob or axis)
    return differing


def _differs(knob: KnobInReference) -> bool:
    each = list(map(knob.evidence_in, knob.reading.references))
    return all(weakest(seen[option] - max(seen.values()) for seen in each) < -LAG for option in each[0])


def _has_no_one_answer(question: str, reading: Reading) -> bool:
    if not (phrase := reading.reference.answers[question]):
        return False
    fits = [reference.fits[question] for reference in reading.references]
    return weakest(fit[phrase] - max(fit.values()) for fit in fits) < -TOLERATED_GAP * reading.unit
