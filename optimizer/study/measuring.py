"""Have the judge answer what a study's record lacks, and no more."""

import logging
from collections.abc import Mapping

from comfy_nodes.common.errors import SetupError
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.measurement import Questions
from comfy_nodes.judge.checklist import Checklist, Reading
from comfy_nodes.judge.judge import Judge, read_reference
from comfy_nodes.judge.scoring import score

from .entries import BLANK_PICTURE, Entry, Measured
from .record import Record
from .study import Study

log = logging.getLogger(__name__)


def read_goal(judge: Judge, goal: Goal, known: Reading) -> tuple[Reading, Checklist]:
    """Raises if the judge can read nothing in the reference, before anything is stored or rendered."""
    reading = read_reference(judge, goal, known)
    checklist = Checklist.of(goal.rubric, reading)
    score(checklist, reading.reference)
    return reading, checklist


def reading_entries(reference_id: str, reading: Reading, stored: Reading) -> list[Entry]:
    """The entries that add to a stored reading what it lacks."""
    entries: list[Entry] = []
    for picture, whole, known in (
        (reference_id, reading.reference, stored.reference),
        (BLANK_PICTURE, reading.blank, stored.blank),
    ):
        if new := known.lacks(Questions(claims=list(whole.log_odds), open=list(whole.answers))):
            entries.append(Measured(picture=picture, measurement=whole.only(new)))
    return entries


def measure_stored(study: Study, judge: Judge, identity: str, questions: Questions) -> None:
    """Bring every stored render up to these questions."""
    with study.locked() as record:
        readable = sorted(record.stored_trials.keys() - study.unreadable)
        numbers = [number for number in readable if _unanswered(record, number, identity, questions)]
    if numbers:
        log.info(
            "The judge answers its new questions about %d stored renders. Nothing is rendered again.", len(numbers)
        )
    for number in numbers:
        measure_trial(study, number, judge, identity, questions)


def measure_trial(study: Study, number: int, judge: Judge, identity: str, questions: Questions) -> None:
    with study.locked() as record:
        unanswered = _unanswered(record, number, identity, questions)
        rendered = record.stored_trials[number].rendered
    entries = []
    for picture_id, missing in unanswered.items():
        if picture := study.pictures.open(picture_id):
            measurement = judge.measure(picture, missing)
            check_judge(measurement.judge, identity)
            entries.append(Measured(picture=picture_id, measurement=measurement))
    if entries:
        study.append(*entries)
    elif rendered and len(unanswered) == len(rendered.pictures):
        study.unreadable.add(number)
        log.warning("Trial %d has no picture for the judge to look at, so it does not count for now.", number)


def check_judge(identity: str, expected: str, where: str = "The judge") -> None:
    if identity != expected:
        raise SetupError(
            f"{where} has other judge weights than the study now uses, so its scores cannot be mixed with the rest. "
            "Give every server and worker the same model, then run the command again."
        )


def _unanswered(record: Record, number: int, identity: str, questions: Questions) -> Mapping[str, Questions]:
    """By picture of the trial's batch."""
    rendered = record.stored_trials[number].rendered
    unanswered = {}
    for picture in rendered.pictures if rendered else []:
        if missing := record.measurement(picture, identity).lacks(questions):
            unanswered[picture] = missing
    return unanswered
