"""Where studies live: list them, and create new ones."""

import contextlib
import itertools
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from comfy_nodes.common.errors import StorageError

from . import log, migration, mirror, optuna_private
from .database import Database
from .entries import FORMAT, Entry, Opened
from .optuna_private import OptunaStudy
from .pictures import PictureFolder, Pictures
from .study import StoredStudy, Study


class Store:
    """In memory, so it starts empty and ends with the process."""

    def pictures(self, family: str) -> Pictures:
        return Pictures()

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        yield

    def exclusive(self, family: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def family_of(self, name: str) -> str:
        return name

    def studies(self, family: str | None = None) -> list[StoredStudy]:
        return []

    def free_name(self, family: str) -> str:
        return family

    def create(self, header: Opened, entries: Sequence[Entry]) -> Study:
        study = Study(header, self.pictures(header.family))
        study.append(header, *entries)
        return study


class DatabaseStore(Store):
    """`artifacts` gives the folder of pictures for a family's name."""

    def __init__(self, url: str, artifacts: Callable[[str], Path]) -> None:
        self.database, self._artifacts = Database(url), artifacts

    def pictures(self, family: str) -> Pictures:
        return PictureFolder(self._artifacts(family))

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        file = self.database.file
        # To SQLite an empty file is a new database. But pictures beside it show that it was not.
        if file and file.is_file() and not file.stat().st_size and any(file.parent.glob("artifacts/*")):
            raise self.database.damaged("it is empty")
        with self.database.connected():
            yield

    def exclusive(self, family: str) -> contextlib.AbstractContextManager[None]:
        return self.database.exclusive(family)

    def family_of(self, name: str) -> str:
        """The name itself, unless a study was given that name in the dashboard."""
        for found in self._optuna_studies():
            if found.name == name and (study := self._ours(found)) and study.header.name != name:
                return study.header.family
        return name

    def studies(self, family: str | None = None) -> list[StoredStudy]:
        """Ours, with the one run last at the end. Those of an older format are migrated."""
        by_key: dict[str, StoredStudy] = {}
        for found in self._optuna_studies():
            is_named_so = family is None or re.fullmatch(rf"{re.escape(family)}(-\d+)?", found.name)
            if is_named_so:
                found = self._in_our_format(found)
            study = self._ours(found)
            if study and family in (None, study.header.family):
                self._in_our_format(found)
                by_key.setdefault(study.key, study)  # A copy in the same database is not a second study.
        return sorted(by_key.values(), key=lambda study: study.last_run.at)

    def holds(self, key: str) -> bool:
        with self.database.transaction() as connection:
            return optuna_private.find_study(connection, mirror.KEY_ATTR, key) is not None

    def free_name(self, family: str) -> str:
        """A renamed study keeps its first name too, since its results are filed under that."""
        taken = {found.name for found in self._optuna_studies()}
        taken |= {study.header.name for study in self.studies(family)}
        names = itertools.chain([family], (f"{family}-{number}" for number in itertools.count(2)))
        return next(name for name in names if name not in taken)

    def create(self, header: Opened, entries: Sequence[Entry]) -> Study:
        key = str(uuid.uuid4())
        with self.database.transaction() as connection:
            study_id = optuna_private.create_study(connection, header.name)
            optuna_private.write_study_attrs(
                connection, study_id, {mirror.FORMAT_ATTR: FORMAT, mirror.KEY_ATTR: key}, {}
            )
            log.append(connection, key, 0, [header, *entries])
        return StoredStudy(self.database, key, header.name, header, self.pictures(header.family))

    def _optuna_studies(self) -> list[OptunaStudy]:
        with self.database.transaction() as connection:
            return optuna_private.list_studies(connection)

    def _ours(self, found: OptunaStudy) -> StoredStudy | None:
        key = str(found.user_attrs.get(mirror.KEY_ATTR))
        with self.database.transaction() as connection:
            header = log.header(connection, key)
        return StoredStudy(self.database, key, found.name, header, self.pictures(header.family)) if header else None

    def _in_our_format(self, found: OptunaStudy) -> OptunaStudy:
        version = found.user_attrs.get(mirror.FORMAT_ATTR, FORMAT)
        if version == 1:
            return migration.from_format_1(self.database, self.pictures, found)
        if version != FORMAT:
            raise StorageError(
                f"The study {found.name} in {self.database.name} has the newer format {version}, and this release "
                f"reads format {FORMAT}. Update Prompt Calibrator."
            )
        return found
