"""The pictures that the report carries in itself, as sharp as its size allows."""

import base64
import io
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from ..search import ranked
from .previews import THUMBNAIL_PIXELS, jpeg, thumbnail
from .summary import Summary

MAX_PICTURED = 400
BUDGET = 13_000_000  # Characters of all pictures together. With the text, the file stays under 15 MB.
THUMBNAILS_SHARE, BASE64_GROWTH = 0.8, 4 / 3
SQUEEZES = ((1, 30), (2, 60), (4, 50))  # Ever smaller forms of a thumbnail: the divisor of its sides, and its quality.
# A large picture takes a tenth of a second to make. All of a usual study get one, and the first cards of a big one.
ALL_LARGE_UP_TO, LARGE_IN_A_BIG_STUDY = 40, 12


@dataclass(frozen=True)
class Embedded:
    """Data URLs by picture id. A picture may be in any or none of these."""

    top: dict[str, str]
    """The reference and the winner, large."""
    large: dict[str, str]
    small: dict[str, str]


def embedded_pictures(summary: Summary, folder: Path) -> Embedded:
    winner = [summary.best.picture_id] if summary.best and summary.best.picture_id else []
    by_rank = [trial.picture_id for trial in ranked(summary.trials) if trial.picture_id]
    pictured = list(dict.fromkeys(winner + by_rank))[:MAX_PICTURED]
    leaders = pictured[len(winner) : ALL_LARGE_UP_TO if len(pictured) <= 2 * ALL_LARGE_UP_TO else LARGE_IN_A_BIG_STUDY]
    others = [reference.picture_id for reference in summary.references if reference.picture_id != summary.reference_id]
    pictured, leaders = [*others, *pictured], [*leaders, *others]

    def large_jpeg(picture_id: str) -> bytes | None:
        picture = summary.pictures.open(picture_id)
        return jpeg(picture, quality=80) if picture and picture.width * picture.height > THUMBNAIL_PIXELS else None

    top = _urls([summary.reference_id], [jpeg(summary.reference)]) if summary.reference_id else {}
    top |= _urls(winner, [jpeg(summary.best_picture)] if winner else [])
    with ThreadPoolExecutor() as pool:
        thumbnails = list(pool.map(lambda picture_id: thumbnail(summary.pictures, picture_id, folder), pictured))
        large_jpegs = pool.map(large_jpeg, leaders)
        small = _urls(pictured, _squeezed_into(THUMBNAILS_SHARE * BUDGET / BASE64_GROWTH, thumbnails))
        large = _urls(leaders, large_jpegs)
    while large and _length(top) + _length(small) + _length(large) > BUDGET:
        large.popitem()
    return Embedded(top, large, small)


def _squeezed_into(room: float, thumbnails: list[bytes | None]) -> list[bytes | None]:
    """The last ones give way first. A JPEG is quick to decode at a half or a quarter, while resizing takes seconds."""
    squeezed = list(thumbnails)
    size = sum(map(len, filter(None, thumbnails)))
    for divisor, quality in SQUEEZES:
        for index in reversed(range(len(thumbnails))):
            if size <= room:
                return squeezed
            if original := thumbnails[index]:
                picture = Image.open(io.BytesIO(original))
                picture.draft("RGB", (picture.width // divisor or 1, picture.height // divisor or 1))
                before, squeezed[index] = squeezed[index], jpeg(picture, quality=quality)
                size += len(squeezed[index] or b"") - len(before or b"")
    return squeezed


def _urls(picture_ids: list[str], jpegs: Iterable[bytes | None]) -> dict[str, str]:
    found = zip(picture_ids, jpegs, strict=True)
    return {each: f"data:image/jpeg;base64,{base64.b64encode(data).decode()}" for each, data in found if data}


def _length(urls: dict[str, str]) -> int:
    return sum(map(len, urls.values()))
