"""A SQLite file or a PostgreSQL database with Optuna's tables and ours. Its failures become messages here."""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import optuna
import sqlalchemy
from optuna.exceptions import StorageInternalError
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from comfy_nodes.common.addresses import with_escaped_password
from comfy_nodes.common.errors import InputError, StorageError, StudyDeleted
from comfy_nodes.common.launch import pip_install

from . import log, optuna_private
from .locks import FileLocks, Locks, PostgresLocks

SQLITE_WAIT_SECONDS = 120
SQLITE_PAGE_BYTES = 4096


def sqlite_url(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=path.as_posix()).render_as_string()


@dataclass(frozen=True)
class Glance:
    study_names: list[str]
    last_run: float
    has_entries: bool
    """False for a database of format 1, which opening would migrate."""


def glance(path: Path) -> Glance | None:
    """A quick look into a SQLite file, which changes and migrates nothing. None if it cannot be read."""
    engine = sqlalchemy.create_engine(sqlite_url(path), poolclass=sqlalchemy.NullPool)
    try:
        with engine.connect() as connection:
            names = [study.name for study in optuna_private.list_studies(connection)]
            last_run = log.last_run_time(connection)
            return Glance(names, last_run or optuna_private.last_trial_time(connection), last_run is not None)
    except SQLAlchemyError:
        return None


class Database:
    storage: optuna.storages.RDBStorage
    locks: Locks

    def __init__(self, url: str) -> None:
        self._url = _parse(url)
        self.name = self._url.set(query={}).render_as_string(hide_password=True)
        """The only form of the URL that is shown or stored."""
        self.file = Path(str(self._url.database)) if self._url.get_backend_name() == "sqlite" else None
        self._opened_file: os.stat_result | None = None
        self._threads = threading.RLock()
        self._held: set[str] = set()

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        try:
            with contextlib.ExitStack() as stack:
                self._connect(stack)
                yield
        except (SQLAlchemyError, StorageInternalError) as error:
            raise self._explain(error) from error

    @contextlib.contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Shuts out this process's other threads, and every other worker on `name`. It may be nested."""
        with self._threads:
            if name in self._held:
                yield
                return
            self._check_file()
            with self.locks.holding(f"study {name}"):
                self._held.add(name)
                try:
                    yield
                finally:
                    self._held.discard(name)

    def transaction(self) -> contextlib.AbstractContextManager[sqlalchemy.Connection]:
        return self.storage.engine.begin()

    @contextlib.contextmanager
    def erasing_transaction(self) -> Iterator[sqlalchemy.Connection]:
        """What it deletes does not linger in SQLite's free pages."""
        with self.transaction() as connection:
            if self.file:
                connection.exec_driver_sql("PRAGMA secure_delete=ON")
            yield connection
        if self.file:
            with self.transaction() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def damaged(self, reason: str) -> StorageError:
        return StorageError(
            f"{self.file or self.name} is damaged ({reason}), and was left as it is. Put back a copy if you have one. "
            "To start afresh instead, move its folder away; the pictures and the last report are in there."
        )

    def _connect(self, stack: contextlib.ExitStack) -> None:
        try:
            self.locks = FileLocks(Path(f"{self.file}.locks")) if self.file else PostgresLocks(self._url)
        except ImportError:
            raise InputError(f"PostgreSQL needs a driver. Run: {pip_install('psycopg[binary]>=3.2')}") from None
        stack.callback(self.locks.close)
        # SQLite notices missing pages by itself, but would fill up half a page with zeros.
        if self.file and self.file.is_file() and self.file.stat().st_size % SQLITE_PAGE_BYTES:
            raise self.damaged("it is cut short, or is no database")
        options = {"connect_args": {"timeout": SQLITE_WAIT_SECONDS}} if self.file else {"pool_pre_ping": True}
        with self.locks.holding("tables"):
            url = self._url.render_as_string(hide_password=False)
            self.storage = optuna.storages.RDBStorage(url, engine_kwargs=options)
            # Disposing folds SQLite's log into the one file, and lets Windows move the folder.
            stack.callback(self.storage.engine.dispose)
            log.TABLE.create(self.storage.engine, checkfirst=True)
            if self.file:
                with self.storage.engine.connect() as connection:
                    # With a write-ahead log, a reader such as the dashboard never blocks a writer.
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                self._opened_file = self.file.stat()

    def _check_file(self) -> None:
        """SQLite goes on writing to a file that was deleted or replaced, and all of that would be lost."""
        if not (self.file and self._opened_file):
            return
        if not (self.file.is_file() and os.path.samestat(self.file.stat(), self._opened_file)):
            raise StudyDeleted(
                f"{self.file} was deleted or moved during the run, so no more trials can be stored. "
                "Put it back to go on, or run the command again to start afresh."
            )

    def _explain(self, error: SQLAlchemyError | StorageInternalError) -> StorageError:
        cause = error.__cause__ if isinstance(error, StorageInternalError) else error
        original = getattr(cause, "orig", cause)
        reason = str(original).strip().partition("\n")[0]
        if getattr(original, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self.damaged(reason)
        return StorageError(
            f"The study in {self.name} cannot be used: {reason}. Finished trials are kept. "
            "Check the address and the free disk space, then run the same command again."
        )


def _parse(text: str) -> sqlalchemy.URL:
    with contextlib.suppress(ArgumentError, ValueError):
        url = sqlalchemy.make_url(with_escaped_password(text, "--storage"))
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")
    raise InputError("The storage must be sqlite:///path/to/study.db or postgresql://user@host/database.")
