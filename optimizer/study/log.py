"""The table that holds every study's entries.

It is our own, beside Optuna's, because the dashboard renames a study by copying it without its system attrs.
"""

import json
from collections.abc import Sequence

import sqlalchemy
from pydantic import TypeAdapter
from sqlalchemy import Column, Connection, Double, Integer, String, Text, func, select

from .entries import Entry, Opened, RunStarted

TABLE = sqlalchemy.Table(
    "calibrator_entries",
    sqlalchemy.MetaData(),
    Column("study", String(36), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("kind", String(32), nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("body", Text, nullable=False),
)
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Entry)


def append(connection: Connection, key: str, position: int, entries: Sequence[Entry]) -> None:
    rows = []
    for offset, entry in enumerate(entries):
        body = json.dumps(entry.model_dump(mode="json", fallback=str), separators=(",", ":"))
        rows.append({"study": key, "position": position + offset, "kind": entry.kind, "at": entry.at, "body": body})
    connection.execute(TABLE.insert(), rows)


def read(connection: Connection, key: str, start: int) -> list[Entry]:
    query = select(TABLE.c.body).where(TABLE.c.study == key, TABLE.c.position >= start).order_by(TABLE.c.position)
    return [_ENTRY.validate_json(body) for body in connection.scalars(query)]


def header(connection: Connection, key: str) -> Opened | None:
    body = connection.scalar(select(TABLE.c.body).where(TABLE.c.study == key, TABLE.c.position == 0))
    return Opened.model_validate_json(body) if body else None


def last_run(connection: Connection, key: str) -> RunStarted | None:
    runs = select(TABLE.c.body).where(TABLE.c.study == key, TABLE.c.kind == "run started")
    body = connection.scalar(runs.order_by(TABLE.c.position.desc()).limit(1))
    return RunStarted.model_validate_json(body) if body else None


def last_run_time(connection: Connection) -> float | None:
    """Of any study in the database. None for one of format 1, which lacks the table."""
    if not sqlalchemy.inspect(connection).has_table(TABLE.name):
        return None
    time: float | None = connection.scalar(select(func.max(TABLE.c.at)).where(TABLE.c.kind == "run started"))
    return time
