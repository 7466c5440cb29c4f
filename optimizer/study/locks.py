"""Locks that die with their process. They show that a worker lives more surely than any timer could."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import sqlalchemy


class Locks:
    """For a study in memory, which no other process can see. Each name is used by one thread at a time."""

    def acquire(self, name: str, *, wait: bool) -> bool:
        return True

    def release(self, name: str) -> None:
        pass

    def close(self) -> None:
        pass

    @contextlib.contextmanager
    def holding(self, name: str) -> Iterator[None]:
        self.acquire(name, wait=True)
        try:
            yield
        finally:
            self.release(name)

    def is_held_elsewhere(self, name: str) -> bool:
        if free := self.acquire(name, wait=False):
            self.release(name)
        return not free


class FileLocks(Locks):
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._held: dict[str, filelock.BaseFileLock] = {}

    def acquire(self, name: str, *, wait: bool) -> bool:
        lock = filelock.FileLock(self._path(name), thread_local=False)
        try:
            lock.acquire(blocking=wait, poll_interval=0.005)
        except filelock.Timeout:
            return False
        self._held[name] = lock
        return True

    def release(self, name: str) -> None:
        self._held.pop(name).release()
        if name.startswith("worker"):  # Never waited for, so its file can go without a race.
            with contextlib.suppress(OSError):
                self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self.folder / f"{_number(name):x}.lock"


class PostgresLocks(Locks):
    """Advisory locks on a connection of their own."""

    def __init__(self, url: sqlalchemy.URL) -> None:
        engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)
        self._connection = engine.connect()
        # A machine that loses power closes no connection. This way the server notices in half a minute.
        for setting, value in (("idle", 15), ("interval", 5), ("count", 3)):
            self._connection.exec_driver_sql(f"SET tcp_keepalives_{setting} = {value}")

    def acquire(self, name: str, *, wait: bool) -> bool:
        return self._call("pg_advisory_lock" if wait else "pg_try_advisory_lock", name) is not False

    def release(self, name: str) -> None:
        self._call("pg_advisory_unlock", name)

    def close(self) -> None:
        self._connection.close()

    def _call(self, function: str, name: str) -> Any:
        return self._connection.scalar(sqlalchemy.select(getattr(sqlalchemy.func, function)(_number(name))))


def _number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:7]) | 1 << 56
