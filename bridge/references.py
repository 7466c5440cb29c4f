"""The pictures that a user names as references: files, folders of them, or pictures in memory."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image

from comfy_nodes.common.defaults import MAX_REFERENCES
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.files import MAX_NAME_BYTES, as_text
from comfy_nodes.common.goal import MAX_KEPT_PIXELS
from comfy_nodes.common.pictures import as_viewed, fingerprint, open_picture, shrink

Source = Path | Image.Image

MAX_LISTED = 10_000
NAMED_IN_A_NOTE = 5
# The last three cannot be read. They are listed all the same, so that the user hears of them.
PICTURE_ENDINGS = (
    ".png",
    ".jpg",
    ".jpeg",
    ".jfif",
    ".webp",
    ".avif",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".heic",
    ".heif",
    ".jxl",
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class References:
    """The pictures of one goal. Their order follows from their pixels, so it is the same however they were given."""

    names: Sequence[str]
    pictures: Sequence[Image.Image]
    """At the size at which they are judged."""
    fingerprint: str
    """Of the originals."""

    @classmethod
    def of_one(cls, name: str, picture: Image.Image) -> Self:
        return cls([name], [shrink(picture, MAX_KEPT_PIXELS)], fingerprint(picture))

    @classmethod
    def open(cls, sources: Sequence[Source]) -> Self:
        """A picture that is given twice counts once."""
        sources = once_each(pictures_in(sources))
        if len(sources) > MAX_REFERENCES:
            raise InputError(
                f"There are {len(sources):,} references, and one goal takes {MAX_REFERENCES} at most. "
                "Choose fewer, or add --each for a study of every picture."
            )
        found: dict[str, tuple[str, Image.Image]] = {}
        for name, source in zip(names_of(sources), sources, strict=True):
            picture = open_picture(source) if isinstance(source, Path) else as_viewed(source, name)
            found.setdefault(fingerprint(picture), (name, shrink(picture, MAX_KEPT_PIXELS)))
        fingerprints = sorted(found)
        names, pictures = zip(*map(found.__getitem__, fingerprints), strict=True)
        joint = hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()[:32]
        return cls(names, pictures, joint if len(fingerprints) > 1 else fingerprints[0])


def pictures_in(sources: Sequence[Source]) -> list[Source]:
    """With each folder replaced by the pictures in it. No file is read."""
    found: list[Source] = []
    for source in sources:
        found += _pictures_in_folder(source) if isinstance(source, Path) and source.is_dir() else [source]
    if len(found) > MAX_LISTED:
        raise InputError(f"There are {len(found):,} references, over the limit of {MAX_LISTED:,}. Split the folder.")
    return found


def once_each(sources: Sequence[Source]) -> list[Source]:
    return list({key_of(source): source for source in sources}.values())


def key_of(source: Source) -> str | int:
    """The same for a picture that is given twice."""
    return os.path.abspath(source) if isinstance(source, Path) else id(source)


def names_of(sources: Sequence[Source]) -> list[str]:
    """A file's own name, with its folder only where two are alike. A report should not show the user's whole path."""
    paths = [
        source if isinstance(source, Path) else Path(getattr(source, "filename", "") or f"picture {number}")
        for number, source in enumerate(sources, 1)
    ]
    times = Counter(path.name for path in paths)
    names = [Path(*path.parts[-2:]).as_posix() if times[path.name] > 1 else path.name for path in paths]
    return list(map(as_text, names))


def name_for(sources: Sequence[Source]) -> str | None:
    """For their study: that of the file or the folder, or else `cat_and_dog` or `cat_and_4_more`."""
    paths = {Path(os.path.abspath(source)) for source in sources if isinstance(source, Path)}
    if not paths:
        return None
    first, *others = sorted(path.name if path.is_dir() else path.stem for path in paths)
    name = f"{first}_and_{others[0] if len(others) == 1 else f'{len(others)}_more'}" if others else first
    return as_text(name[:MAX_NAME_BYTES])


def _pictures_in_folder(folder: Path) -> list[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    pictures = [entry for entry in entries if entry.suffix.lower() in PICTURE_ENDINGS and entry.is_file()]
    if not pictures:
        raise InputError(f"The folder {folder} holds no picture, and its subfolders are not searched. Name another.")
    if others := sorted(entry.name for entry in {*entries} - {*pictures}):
        more = f" and {len(others) - NAMED_IN_A_NOTE:,} more" if len(others) > NAMED_IN_A_NOTE else ""
        log.info("Passed over in %s, as no pictures: %s%s.", folder, ", ".join(others[:NAMED_IN_A_NOTE]), more)
    return pictures
