"""Where a study's files are."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import optuna

from bridge import InputError, safe_name

from ..study import Store
from ..study.store import sqlite_url

STUDIES = Path("studies")


@dataclass(frozen=True)
class Place:
    folder: Path
    store: Store

    @classmethod
    def of(cls, name: str, storage: str | None = None, artifacts: Path | None = None) -> Self:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        folder = STUDIES / safe_name(name)
        return cls(folder, Store(storage or sqlite_url(folder / "study.db"), artifacts or folder / "artifacts"))


def find_family(name: str | None) -> str:
    """The name of the folder that holds the study `name`, or without one, of the folder last written to."""
    folders = [database.parent for database in STUDIES.glob("*/study.db")]
    if name is None and folders:
        return max(
            folders, key=lambda folder: max(file.stat().st_mtime for file in folder.glob("study.db*") if file.is_file())
        ).name
    for family in (name, re.sub(r"-\d+$", "", name)) if name else ():
        if STUDIES / safe_name(family) in folders:
            return family
    known = f"It has {', '.join(sorted(folder.name for folder in folders))}." if folders else "Run one here first."
    raise InputError(f"There is no study {f'{name} ' if name else ''}in {STUDIES.resolve()}. {known}")
