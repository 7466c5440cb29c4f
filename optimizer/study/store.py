"""Where studies live: Optuna's storage, the folder of pictures, and the locks between workers."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Self

import optuna
import sqlalchemy
from optuna.exceptions import StorageInternalError
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from bridge import CalibratorError, InputError

from .locks import FileLocks, Locks, PostgresLocks

SQLITE_WAIT_SECONDS = 120


class StorageError(CalibratorError):
    pass


def sqlite_url(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=path.as_posix()).render_as_string()


class Store:
    """A context manager, which also turns the database's errors into messages. No URL means memory."""

    def __init__(self, url: str | None, artifacts: Path | None = None) -> None:
        self.url, self.artifacts = _parse(url) if url else None, artifacts
        self.name = self.url.set(query={}).render_as_string(hide_password=True) if self.url else "memory"
        self.locks = Locks()
        self._threads = threading.RLock()
        self._engine: sqlalchemy.Engine | None = None

    def __enter__(self) -> Self:
        try:
            self.storage = optuna.storages.get_storage(self._connect(self.url) if self.url else None)
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self.locks.close()
        if self._engine:
            self._engine.dispose()  # Folds SQLite's log into the one file, and lets Windows move the folder.
        if isinstance(error, SQLAlchemyError | StorageInternalError):
            cause = error.__cause__ if isinstance(error, StorageInternalError) else error
            reason = str(getattr(cause, "orig", cause)).strip().partition("\n")[0]
            raise StorageError(
                f"The study in {self.name} cannot be used: {reason}. Finished trials are kept. "
                "Check the address and the free disk space, then run the same command again."
            ) from error

    def must_exist(self) -> Self:
        """For readers, since opening a SQLite file that is not there creates it."""
        if self.url and self.url.get_backend_name() == "sqlite" and not Path(str(self.url.database)).is_file():
            raise InputError(f"There is no study at {self.name}. Check the path.")
        return self

    @contextlib.contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        """Shuts out this process's other threads and every other worker on `name`."""
        with self._threads, self.locks.holding(f"study {name}"):
            yield

    def save_picture(self, artifact_id: str, picture: bytes) -> None:
        """As Optuna's FileSystemArtifactStore lays it out, and on the disk before the database mentions it."""
        assert self.artifacts
        self.artifacts.mkdir(parents=True, exist_ok=True)
        with (self.artifacts / artifact_id).open("wb") as file:
            file.write(picture)
            file.flush()
            os.fsync(file.fileno())

    def picture(self, artifact_id: str | None) -> bytes | None:
        path = self.artifacts / Path(artifact_id).name if self.artifacts and artifact_id else None
        return path.read_bytes() if path and path.is_file() else None

    def _connect(self, url: sqlalchemy.URL) -> optuna.storages.RDBStorage:
        is_sqlite = url.get_backend_name() == "sqlite"
        try:
            self.locks = FileLocks(Path(f"{url.database}.locks")) if is_sqlite else PostgresLocks(url)
        except ImportError:
            raise InputError(
                'PostgreSQL needs a driver. In the project\'s folder, run: pip install ".[postgres]"'
            ) from None
        options = {"connect_args": {"timeout": SQLITE_WAIT_SECONDS}} if is_sqlite else {"pool_pre_ping": True}
        with self.locks.holding("tables"):
            storage = optuna.storages.RDBStorage(url.render_as_string(hide_password=False), engine_kwargs=options)
            self._engine = storage.engine
            if is_sqlite:  # With a write-ahead log, a reader such as the dashboard never blocks a writer.
                with storage.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        return storage


def _parse(text: str) -> sqlalchemy.URL:
    with contextlib.suppress(ArgumentError, ValueError):
        url = sqlalchemy.make_url(text)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")
    raise InputError("The storage must be sqlite:///path/to/study.db or postgresql://user@host/database.")
