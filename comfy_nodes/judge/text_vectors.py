"""An embedding model's vectors for texts, each computed once on a machine. A long word list takes minutes on a CPU."""

import contextlib
import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..common.errors import JudgeError
from .backends.base import EmbeddingModel

TEXTS_PER_WRITE = 512  # So that an interrupted first run keeps most of its work.
MAX_IN_MEMORY = 100_000

log = logging.getLogger(__name__)


class TextVectors:
    """With no folder, they are kept only in memory. The file holds a hash of each text, and never the text."""

    def __init__(self, model: EmbeddingModel, folder: Path | None) -> None:
        self.model = model
        self._file = folder / f"{model.weights}.db" if folder else ":memory:"
        self._known: dict[str, bytes] = {}

    def of(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, width). Fresh vectors are rounded as stored ones are, so the cache changes no score."""
        if len(self._known) > MAX_IN_MEMORY:
            self._known = {}
        missing = [text for text in dict.fromkeys(texts) if text not in self._known]
        if missing:
            with self._database() as database:
                self._compute(database, self._fetch(database, missing))
        joined = b"".join(map(self._known.__getitem__, texts))
        return np.frombuffer(joined, dtype="<f2").reshape(len(texts), -1).astype(np.float32)

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(sqlite3.connect(self._file, timeout=60)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")
                yield database
        except sqlite3.Error as error:
            raise JudgeError(f"The cache {self._file} cannot be used ({error}). Delete it; it is made anew.") from None

    def _fetch(self, database: sqlite3.Connection, texts: list[str]) -> list[str]:
        """Returns those that are not stored."""
        unknown = []
        for text in texts:
            row = database.execute("SELECT vector FROM vectors WHERE text = ?", [_key(text)]).fetchone()
            if row:
                self._known[text] = row[0]
            else:
                unknown.append(text)
        return unknown

    def _compute(self, database: sqlite3.Connection, texts: list[str]) -> None:
        if len(texts) > TEXTS_PER_WRITE:
            log.info("The embedding model reads %s new options. This happens once.", f"{len(texts):,}")
        for start in range(0, len(texts), TEXTS_PER_WRITE):
            batch = texts[start : start + TEXTS_PER_WRITE]
            vectors = [vector.tobytes() for vector in self.model.embed_texts(batch).astype("<f2")]
            with database:
                rows = zip(map(_key, batch), vectors, strict=True)
                database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            self._known.update(zip(batch, vectors, strict=True))


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
