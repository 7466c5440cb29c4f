"""Small JPEGs of the stored pictures. Thumbnails are kept, since decoding 400 renders takes many seconds."""

import io
from pathlib import Path

from bridge import open_picture, shrink, write_whole

from ..study import Store

THUMBNAIL_PIXELS = 208 * 208
LARGE_PIXELS = 900 * 900


def jpeg(store: Store, picture_id: str | None, pixels: int = LARGE_PIXELS, quality: int = 88) -> bytes | None:
    if (picture := store.picture(picture_id)) is None:
        return None
    buffer = io.BytesIO()
    shrink(open_picture(picture), pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def thumbnail(store: Store, picture_id: str | None, folder: Path) -> bytes | None:
    path = folder / "thumbnails" / f"{Path(str(picture_id)).name}.jpg"
    if path.is_file():
        return path.read_bytes()
    if small := jpeg(store, picture_id, THUMBNAIL_PIXELS, quality=72):
        write_whole(path, small)
    return small
