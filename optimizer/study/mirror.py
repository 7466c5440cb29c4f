"""Show a record as an Optuna study, for the dashboard and for scripts."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import Connection

from comfy_nodes.common.report import as_code_block
from comfy_nodes.judge.scoring import FORMULA

from ..search import distributions
from ..search.plain import study_in_memory
from . import optuna_private
from .entries import FORMAT
from .record import Record, StoredTrial
from .references import about_the_references
from .trial_attrs import DIFF, SCORE, proposal_attrs, report_attrs

FORMAT_ATTR, STOP_ATTR = "format_version", "stop_reason"
KEY_ATTR = "record"  # Names the study's entries. It is a user attr, since only those outlast a renaming.
TRIALS_AT_ONCE = 200

# How many entries the mirror shows, and by which formula. With a new key, every study's notes are written again.
_SHOWN = "calibrator:shown:2"
_OUR_NOTE = re.compile(r"`{3,}\n.*\n`{3,}\n(\n!\[The reference]\(\S+\)\n)*", re.DOTALL)
_OUR_PICTURE = re.compile(r"render(_\d+)?\.png")


def update(connection: Connection, study_id: int, record: Record) -> None:
    """Write what has changed since the last update, or everything after a revision or a renaming."""
    shown, formula = optuna_private.read_system_attrs(connection, study_id, [_SHOWN]).get(_SHOWN, (0, FORMULA))
    if (shown, formula) == (record.length, FORMULA) or record.is_outdated:
        return
    system_attrs: dict[str, Any] = {_SHOWN: (record.length, FORMULA)}
    if formula != FORMULA or record.rescored_at >= shown:
        shown = 0
        for index, picture in enumerate(record.header.references):
            name = f"reference_{index}.png" if index else "reference.png"
            system_attrs |= optuna_private.artifact_attr(picture, name)
        if record.header.references:
            optuna_private.write_notes(connection, study_id, {None: _study_note(record, study_id)}, _is_our_note)
    changed = [stored for stored in record.stored_trials.values() if stored.changed_at >= shown]
    for start in range(0, len(changed), TRIALS_AT_ONCE):
        _write(connection, study_id, record, changed[start : start + TRIALS_AT_ONCE])
    optuna_private.write_study_attrs(connection, study_id, {STOP_ATTR: record.stop_reason}, system_attrs)


def in_memory(record: Record) -> optuna.Study:
    study = study_in_memory(record.header.name)
    study.set_user_attr(FORMAT_ATTR, FORMAT)
    study.set_user_attr(STOP_ATTR, record.stop_reason)
    choices = distributions(record.space)
    study.add_trials(_as_optuna(record, stored, choices) for stored in record.stored_trials.values())
    return study


def _write(connection: Connection, study_id: int, record: Record, changed: list[StoredTrial]) -> None:
    choices = distributions(record.space)
    trials = [_as_optuna(record, stored, choices) for stored in changed]
    notes: dict[int | None, str] = {}
    for number, trial_id in optuna_private.write_trials(connection, study_id, trials, _is_our_attr).items():
        trial = record.trial(number)
        if trial.report:
            notes[trial_id] = trial.report.model_copy(update={"prompt_used": trial.candidate.prompt}).to_markdown()
    optuna_private.write_notes(connection, study_id, notes, _is_our_note)


def _as_optuna(record: Record, stored: StoredTrial, choices: Mapping[str, BaseDistribution]) -> FrozenTrial:
    trial = record.trial(stored.number)
    attrs = proposal_attrs(trial)
    if stored.origin:
        attrs["carried_from"] = stored.origin
    state, ended = TrialState.RUNNING if stored.worker else TrialState.WAITING, None
    if stored.failed:
        state, ended = TrialState.FAIL, datetime.fromtimestamp(stored.failed.at)
        attrs["error"] = stored.failed.reason
    elif trial.report and stored.rendered:
        state, ended = TrialState.COMPLETE, datetime.fromtimestamp(stored.rendered.at)
        attrs |= report_attrs(trial.report)

    pictures: dict[str, str] = {}
    for index, picture in enumerate(stored.rendered.pictures if stored.rendered else []):
        filename = "render.png" if picture == trial.picture_id else f"render_{index}.png"
        pictures |= optuna_private.artifact_attr(picture, filename)
    return FrozenTrial(
        number=stored.number,
        state=state,
        value=trial.score if state == TrialState.COMPLETE else None,
        datetime_start=datetime.fromtimestamp(stored.begun.at),
        datetime_complete=ended,
        params=trial.candidate.params,
        distributions={name: choices[name] for name in trial.candidate.params},
        user_attrs=attrs,
        system_attrs=pictures,
        intermediate_values={},
        trial_id=-1,
    )


def _study_note(record: Record, study_id: int) -> str:
    header, reading = record.header, record.reference_report()
    lines = [
        f"Study {header.name}. {header.reason}",
        *about_the_references(record),
        *(reading.notes if reading else []),
    ]
    pictures = (f"\n![The reference](/artifacts/{study_id}/{picture})\n" for picture in header.references)
    return as_code_block(lines) + "".join(pictures)


def _is_our_note(text: str) -> bool:
    return bool(_OUR_NOTE.fullmatch(text))


def _is_our_attr(key: str, value: Any) -> bool:
    if key.startswith((SCORE, DIFF)) or key in ("fix_suggestions", "added"):
        return True
    return bool(_OUR_PICTURE.fullmatch(optuna_private.artifact_filename(key, value) or ""))
