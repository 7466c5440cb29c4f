"""The folders under `studies/`: which holds a study's database, and which its results."""

import itertools
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from comfy_nodes.common.errors import InputError
from comfy_nodes.common.files import safe_name, write_whole

from ..study.database import Glance, glance, sqlite_url
from ..study.store import DatabaseStore
from ..study.study import StoredStudy

STUDIES = Path("studies")
DATABASE = "study.db"
OWNER_FILE = ".owner.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyFolder:
    """`studies/<family>/`, which by default holds the database and the pictures of a family of studies."""

    path: Path

    @classmethod
    def own(cls, name: str) -> Self:
        return cls(STUDIES / safe_name(name))

    @classmethod
    def named(cls, name: str) -> Self:
        """The folder of that name, unless only another one has a study that was renamed to it."""
        own = cls.own(name)
        if not (own.path / DATABASE).exists():
            for folder, found in databases():
                if found and name in found.study_names and not _is_numbered_after(name, folder.name):
                    return cls(folder)
        return own

    @classmethod
    def holding(cls, name: str | None) -> Self:
        """The folder that has the study `name`, or with no name the study that was run last."""
        if name is None:
            times = {}
            for folder, found in databases():
                if found:
                    times[folder] = found.last_run
                else:
                    log.warning("%s cannot be read, and is passed over.", folder / DATABASE)
            if times:
                return cls(max(times, key=times.__getitem__))
        else:
            for candidate in (cls.named(name), cls.named(re.sub(r"-\d+$", "", name))):
                if (candidate.path / DATABASE).exists():
                    return candidate
        names = sorted(path.parent.name for path in STUDIES.glob(f"*/{DATABASE}"))
        known = f"It has {', '.join(names)}." if names else "Run one here first."
        raise InputError(f"There is no study {name or 'to show'} in {STUDIES.resolve()}. {known}")

    def store(self, artifacts: Path | None) -> DatabaseStore:
        return DatabaseStore(sqlite_url(self.path / DATABASE), lambda family: artifacts or self.path / "artifacts")


def store_at(storage: str, artifacts: Path | None) -> DatabaseStore:
    """A database that the user names. The pictures still go to each family's folder by default."""
    return DatabaseStore(storage, lambda family: artifacts or STUDIES / safe_name(family) / "artifacts")


def results_folder(store: DatabaseStore, study: StoredStudy, studies: Path = STUDIES) -> Path:
    """`studies/<the study's first name>/`, with a number after it if that holds another study's results."""
    name = safe_name(study.header.name)
    with store.exclusive(study.header.family):
        folders = (studies / (f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
        folder = next(folder for folder in folders if _is_free_for(study, store, folder))
        write_whole(folder / OWNER_FILE, json.dumps({"storage": store.database.name, "study": study.key}))
    return folder


def _is_free_for(study: StoredStudy, store: DatabaseStore, folder: Path) -> bool:
    if not (folder / OWNER_FILE).is_file():
        ours, theirs = store.database.file, folder / DATABASE
        return not theirs.exists() or bool(ours and ours.samefile(theirs))
    owner = json.loads((folder / OWNER_FILE).read_bytes())
    was_deleted = owner["storage"] == store.database.name and not store.holds(owner["study"])
    return bool(owner["study"] == study.key or was_deleted)


def databases() -> Iterator[tuple[Path, Glance | None]]:
    for path in sorted(STUDIES.glob(f"*/{DATABASE}")):
        yield path.parent, glance(path)


def _is_numbered_after(name: str, family: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(family)}-\d+", name))
