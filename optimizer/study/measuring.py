"""Have the judge answer what a study's record lacks, and no more."""

import logging
from collections.abc import Sequence

from comfy_nodes.common.errors import SetupError
from comfy_nodes.common.measurement import Measurement
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.judge import Judge, complete
from comfy_nodes.judge.reading import Reading

from .entries import BLANK_PICTURE, Entry, Measured
from .record import Record
from .study import Study

log = logging.getLogger(__name__)


def reading_entries(reference_ids: Sequence[str], reading: Reading, stored: Reading) -> list[Entry]:
    """The entries that add to a stored reading what it lacks."""
    entries = []
    for picture_id, whole, known in zip(reference_ids, reading.references, stored.references, strict=True):
        entries += _news(picture_id, whole, known)
    return [*entries, *_news(BLANK_PICTURE, reading.blank, stored.blank)]


def measure_stored(study: Study, judge: Judge, identity: str, checklist: Checklist) -> None:
    """Bring every stored render up to this checklist."""
    with study.locked() as record:
        readable = sorted(record.stored_trials.keys() - study.unreadable)
        numbers = [number for number in readable if _incomplete(record, number, identity, checklist)]
    if numbers:
        log.info(
            "The judge answers its new questions about %d stored renders. Nothing is rendered again.", len(numbers)
        )
    for number in numbers:
        measure_trial(study, number, judge, identity, checklist)


def measure_trial(study: Study, number: int, judge: Judge, identity: str, checklist: Checklist) -> None:
    with study.locked() as record:
        incomplete = _incomplete(record, number, identity, checklist)
        rendered = record.stored_trials[number].rendered
    entries = []
    for picture_id, known in incomplete.items():
        picture = study.pictures.open(picture_id)
        if picture:
            entries += _news(picture_id, complete(judge, picture, checklist, known), known)
    if entries:
        study.append(*entries)
    elif rendered and len(incomplete) == len(rendered.pictures):
        study.unreadable.add(number)
        log.warning("Trial %d has no picture for the judge to look at, so it does not count for now.", number)


def check_judge(identity: str, expected: str, server: str) -> None:
    if identity != expected:
        raise SetupError(
            f"{server} has other judge weights than the study now uses, so its scores cannot be mixed with the rest. "
            "Give every server and worker the same model, then run the command again."
        )


def _news(picture_id: str, whole: Measurement, known: Measurement) -> list[Entry]:
    new = known.lacks(whole.questions)
    return [Measured(picture=picture_id, measurement=whole.only(new))] if new else []


def _incomplete(record: Record, number: int, identity: str, checklist: Checklist) -> dict[str, Measurement]:
    """What is known of those pictures of the trial's batch that lack an answer."""
    if checklist is record.checklist and record.trial(number).report:
        return {}
    rendered = record.stored_trials[number].rendered
    known = {picture: record.measurement(picture, identity) for picture in (rendered.pictures if rendered else [])}
    return {picture: answers for picture, answers in known.items() if checklist.next_questions(answers)}
