"""All that we use of Optuna and optuna-dashboard beyond their public API.

That API cannot change a finished trial, or a param's choices. A study whose space grows needs both, so this module
writes Optuna's tables itself. tests/study/test_mirror.py reads them back through the public API.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, cast

import optuna
from optuna.artifacts import ArtifactMeta
from optuna.distributions import distribution_to_json
from optuna.storages._rdb import models
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial
from sqlalchemy import Connection, Table, bindparam, func, select

_STUDIES = cast(Table, models.StudyModel.__table__)
_DIRECTIONS = cast(Table, models.StudyDirectionModel.__table__)
_STUDY_USER_ATTRS = cast(Table, models.StudyUserAttributeModel.__table__)
_STUDY_SYSTEM_ATTRS = cast(Table, models.StudySystemAttributeModel.__table__)
_TRIALS = cast(Table, models.TrialModel.__table__)
_PARAMS = cast(Table, models.TrialParamModel.__table__)
_VALUES = cast(Table, models.TrialValueModel.__table__)
_TRIAL_USER_ATTRS = cast(Table, models.TrialUserAttributeModel.__table__)
_TRIAL_SYSTEM_ATTRS = cast(Table, models.TrialSystemAttributeModel.__table__)

_ARTIFACT = "artifacts:"

Attrs = Mapping[str, Any]


@dataclass(frozen=True)
class OptunaStudy:
    id: int
    name: str
    user_attrs: dict[str, Any]


def list_studies(connection: Connection) -> list[OptunaStudy]:
    rows = connection.execute(select(_STUDIES).order_by(_STUDIES.c.study_id))
    studies = {row.study_id: OptunaStudy(row.study_id, row.study_name, {}) for row in rows}
    for attr in connection.execute(select(_STUDY_USER_ATTRS)):
        if attr.study_id in studies:
            studies[attr.study_id].user_attrs[attr.key] = json.loads(attr.value_json)
    return list(studies.values())


def find_study(connection: Connection, user_attr: str, value: str) -> tuple[int, str] | None:
    """The id and name of the oldest study with this attr."""
    attrs = _STUDY_USER_ATTRS.c
    query = select(_STUDIES.c.study_id, _STUDIES.c.study_name).join(_STUDY_USER_ATTRS)
    query = query.where(attrs.key == user_attr, attrs.value_json == json.dumps(value)).order_by(_STUDIES.c.study_id)
    row = connection.execute(query).first()
    return (row.study_id, row.study_name) if row else None


def create_study(connection: Connection, name: str) -> int:
    study_id = _insert(connection, _STUDIES, {"study_name": name})
    _insert(connection, _DIRECTIONS, {"study_id": study_id, "direction": StudyDirection.MAXIMIZE, "objective": 0})
    return study_id


def count_trials(connection: Connection, study_id: int) -> int:
    return connection.scalar(select(func.count()).where(_TRIALS.c.study_id == study_id)) or 0


def last_trial_time(connection: Connection) -> float:
    started = connection.scalar(select(func.max(_TRIALS.c.datetime_start)))
    return started.replace(tzinfo=UTC).timestamp() if started else 0


def read_system_attrs(connection: Connection, study_id: int, keys: Iterable[str]) -> dict[str, Any]:
    attrs = _STUDY_SYSTEM_ATTRS.c
    query = select(attrs.key, attrs.value_json).where(attrs.study_id == study_id, attrs.key.in_(list(keys)))
    return {key: json.loads(value) for key, value in connection.execute(query)}


def write_study_attrs(connection: Connection, study_id: int, user: Attrs, system: Attrs) -> None:
    for table, attrs in ((_STUDY_USER_ATTRS, user), (_STUDY_SYSTEM_ATTRS, system)):
        if attrs:
            connection.execute(table.delete().where(table.c.study_id == study_id, table.c.key.in_(list(attrs))))
            rows = [{"study_id": study_id, "key": key, "value_json": json.dumps(attrs[key])} for key in attrs]
            connection.execute(table.insert(), rows)


def write_trials(
    connection: Connection, study_id: int, trials: Sequence[FrozenTrial], is_ours: Callable[[str, Any], bool]
) -> dict[int, int]:
    """Add or replace trials by their numbers, and return their ids. Attrs that are not ours stay."""
    ids = _write_trial_rows(connection, study_id, trials)
    params, values, spelled = [], [], {}
    for trial in trials:
        trial_id = ids[trial.number]
        for name, distribution in trial.distributions.items():
            if name not in spelled:
                spelled[name] = distribution_to_json(distribution)
            value = distribution.to_internal_repr(trial.params[name])
            params.append(
                {"trial_id": trial_id, "param_name": name, "param_value": value, "distribution_json": spelled[name]}
            )
        if trial.value is not None:
            finite = models.TrialValueModel.TrialValueType.FINITE
            values.append({"trial_id": trial_id, "objective": 0, "value": trial.value, "value_type": finite})
    for table, rows in ((_PARAMS, params), (_VALUES, values)):
        connection.execute(table.delete().where(table.c.trial_id.in_(list(ids.values()))))
        if rows:
            connection.execute(table.insert(), rows)
    _write_trial_attrs(connection, _TRIAL_USER_ATTRS, {ids[t.number]: t.user_attrs for t in trials}, is_ours)
    _write_trial_attrs(connection, _TRIAL_SYSTEM_ATTRS, {ids[t.number]: t.system_attrs for t in trials}, is_ours)
    return ids


def _write_trial_rows(connection: Connection, study_id: int, trials: Sequence[FrozenTrial]) -> dict[int, int]:
    columns = _TRIALS.c
    numbers = [trial.number for trial in trials]
    known = select(columns.number, columns.trial_id).where(columns.study_id == study_id, columns.number.in_(numbers))
    ids = {row.number: row.trial_id for row in connection.execute(known)}
    updates = []
    for trial in trials:
        row: dict[str, Any] = {
            "state": trial.state,
            "datetime_start": _naive_utc(trial.datetime_start),
            "datetime_complete": _naive_utc(trial.datetime_complete),
        }
        if trial.number in ids:
            updates.append(row | {"id": ids[trial.number]})
        else:
            row |= {"study_id": study_id, "number": trial.number}
            ids[trial.number] = _insert(connection, _TRIALS, row)
    if updates:
        connection.execute(_TRIALS.update().where(columns.trial_id == bindparam("id")), updates)
    return ids


def _write_trial_attrs(
    connection: Connection, table: Table, by_trial: Mapping[int, Attrs], is_ours: Callable[[str, Any], bool]
) -> None:
    (row_id,) = table.primary_key
    missing = {(trial_id, key): json.dumps(attrs[key]) for trial_id, attrs in by_trial.items() for key in attrs}
    outdated = []
    stored = select(row_id, table.c.trial_id, table.c.key, table.c.value_json).where(
        table.c.trial_id.in_(list(by_trial))
    )
    for attr_id, trial_id, key, value_json in connection.execute(stored).all():
        if missing.get((trial_id, key)) == value_json:
            del missing[trial_id, key]
        elif (trial_id, key) in missing or is_ours(key, json.loads(value_json)):
            outdated.append({"id": attr_id})
    if outdated:
        connection.execute(table.delete().where(row_id == bindparam("id")), outdated)
    if missing:
        rows = [{"trial_id": trial_id, "key": key, "value_json": text} for (trial_id, key), text in missing.items()]
        connection.execute(table.insert(), rows)


def _insert(connection: Connection, table: Table, row: Attrs) -> int:
    """Returns the new row's id."""
    key = connection.execute(table.insert(), dict(row)).inserted_primary_key
    assert key
    return int(key[0])


def _naive_utc(moment: datetime | None) -> datetime | None:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment else None


def artifact_attr(picture_id: str, filename: str) -> dict[str, str]:
    """The system attr by which Optuna and its dashboard know a picture."""
    return {f"{_ARTIFACT}{picture_id}": json.dumps(asdict(ArtifactMeta(picture_id, filename, "image/png", None)))}


def artifact_filename(key: str, value: Any) -> str | None:
    return json.loads(value)["filename"] if key.startswith(_ARTIFACT) and value not in (None, "null") else None


def write_notes(
    connection: Connection, study_id: int, notes: Mapping[int | None, str], is_ours: Callable[[str], bool]
) -> None:
    """The dashboard's notes, by trial id, with None for the study's own. One that a person has edited stays."""
    keys = {}
    for trial_id in notes:
        prefix = "dashboard:" if trial_id is None else f"dashboard:{trial_id}:"
        keys[trial_id] = f"{prefix}note_str:0", f"{prefix}note_ver"
    stored = read_system_attrs(connection, study_id, [key for pair in keys.values() for key in pair])
    attrs: dict[str, Any] = {}
    for trial_id, (text_key, version_key) in keys.items():
        text, version = stored.get(text_key), int(stored.get(version_key, 0))
        if text != notes[trial_id] and version <= 1 and (not text or is_ours(text)):
            attrs |= {text_key: notes[trial_id], version_key: 1}
    write_study_attrs(connection, study_id, {}, attrs)


def set_attrs_while_sampling(study: optuna.Study, trial: FrozenTrial, attrs: Attrs) -> None:
    """A sampler is given only a frozen copy of its trial, which the caller's `Trial` reads too."""
    for key, value in attrs.items():
        study._storage.set_trial_user_attr(trial._trial_id, key, value)
        trial.set_user_attr(key, value)
