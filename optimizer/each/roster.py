"""The pictures of a batch, each with its study's name and how far it is. It outlasts a kill at any moment."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bridge.references import Source, name_for, names_of
from comfy_nodes.common.files import as_remembered, safe_name, write_whole

from ..calibration.folders import OWNER_FILE, STUDIES
from ..results.overview import Row

ENTRIES = ".pictures"


class Progress(IntEnum):
    """In the order in which a run takes them. A finished study is opened too, in case the command has changed."""

    BEGUN = 0
    NEW = 1
    FAILED = 2
    FINISHED = 3


class Entry(BaseModel):
    path: str
    progress: Progress = Progress.NEW
    server: str = ""
    """Where it was begun, and where its last render may be waiting."""
    row: Row


class Roster:
    """With no folder, nothing is written."""

    def __init__(self, sources: Sequence[Source], folder: Path | None) -> None:
        self.folder = folder
        earlier = {entry.path: entry for entry in _read(folder / ENTRIES)} if folder else {}
        # In one case, since Windows and macOS tell no other apart.
        taken = {entry.row.name.casefold() for entry in earlier.values()}
        self.entries: list[Entry] = []
        for source, shown in zip(sources, names_of(sources), strict=True):
            path = as_remembered(source) if isinstance(source, Path) else shown
            if not (entry := earlier.pop(path, None)):
                name = next(name for name in _names_for(Path(shown)) if name.casefold() not in taken)
                taken.add(name.casefold())
                entry = Entry(path=path, row=Row(name=name, reference=shown))
            self.entries.append(entry)

    def save(self, entry: Entry) -> None:
        if self.folder:
            write_whole(self.folder / ENTRIES / f"{entry.row.name}.json", entry.model_dump_json())


def overview_folder(given: Sequence[Source], name: str | None) -> Path:
    """`studies/<name>-overview/`, with a number after it if that is about the pictures of another folder."""
    paths = [source for source in given if isinstance(source, Path)]
    places = {path if path.is_dir() else path.parent for path in paths}
    owner = json.dumps({"storage": "", "study": name or sorted(map(as_remembered, places))})
    stem = safe_name(f"{name or name_for(list(places)) or 'pictures'}-overview")
    for number in itertools.count(1):
        folder = STUDIES / (f"{stem}-{number}" if number > 1 else stem)
        if not (folder / OWNER_FILE).is_file():
            write_whole(folder / OWNER_FILE, owner)
        if (folder / OWNER_FILE).read_text(encoding="utf-8") == owner:
            break
    return folder


def _names_for(file: Path) -> Iterator[str]:
    """`cat`, then `cat_png`, then `cat_png_2` and so on."""
    with_ending = f"{file.stem}_{file.suffix[1:]}".rstrip("_")
    numbered = (f"{with_ending}_{number}" for number in itertools.count(2))
    return map(safe_name, itertools.chain([file.stem, with_ending], numbered))


def _read(folder: Path) -> Iterator[Entry]:
    for file in folder.glob("*.json"):
        with contextlib.suppress(ValidationError):  # Its picture then counts as new, and finds its study again.
            yield Entry.model_validate_json(file.read_bytes())
