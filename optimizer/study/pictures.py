"""A study's pictures, by id. No two studies share a file, since the dashboard deletes a study's files with it."""

import hashlib
import logging
import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from comfy_nodes.common.errors import PictureError
from comfy_nodes.common.pictures import open_picture

log = logging.getLogger(__name__)


def derived_id(*parts: object) -> str:
    """An id that comes out the same when a step is repeated after a crash."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(parts)))


def digest_of(batch: Sequence[bytes]) -> str:
    return hashlib.sha256(b"".join(batch)).hexdigest()[:16] if batch else ""


class Pictures:
    """For a study in memory."""

    folder = Path()

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def save(self, picture_id: str, png: bytes) -> None:
        self._kept[picture_id] = png

    def has(self, picture_id: str) -> bool:
        return picture_id in self._kept

    def read(self, picture_id: str) -> bytes | None:
        return self._kept.get(picture_id)

    def open(self, picture_id: str) -> Image.Image | None:
        return open_picture(self._kept[picture_id])


class PictureFolder(Pictures):
    """Laid out as Optuna's FileSystemArtifactStore does it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._named: set[str] = set()

    def save(self, picture_id: str, png: bytes) -> None:
        """Whole or not at all, and on the disk before the database mentions it."""
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self._path(f".{picture_id}.part")
        with draft.open("wb") as file:
            file.write(png)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path(picture_id))

    def has(self, picture_id: str) -> bool:
        return self._path(picture_id).is_file()

    def read(self, picture_id: str) -> bytes | None:
        try:
            return self._path(picture_id).read_bytes()
        except FileNotFoundError:
            return None

    def open(self, picture_id: str) -> Image.Image | None:
        """None for a file that is missing or damaged, which is named once. One lost picture holds up nothing else."""
        try:
            return open_picture(self._path(picture_id))
        except PictureError:
            if picture_id not in self._named:
                self._named.add(picture_id)
                log.warning(
                    "The picture %s is missing or damaged. Put back a copy, if you have one.", self._path(picture_id)
                )
            return None

    def _path(self, picture_id: str) -> Path:
        return self.folder / Path(picture_id).name
