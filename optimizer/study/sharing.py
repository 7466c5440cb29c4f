"""Renders that all studies of one generator may use, so that none is paid for twice.

No picture is kept here: a note only says which study holds one. A study that takes a render makes its own copy and
adds its own note, so deleting a study harms no other. The notes can be deleted too, and are then written again.
"""

import contextlib
import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import filelock
from pydantic import BaseModel, ValidationError

from bridge.renderers import Render
from bridge.request import Request
from bridge.server.stamps import Stamps
from bridge.space import Candidate
from bridge.workflow import Workflow
from comfy_nodes.common.files import write_whole
from comfy_nodes.common.measurement import Features

from .identity import replaced_files
from .pictures import PictureFolder, Pictures, digest_of
from .record import StoredTrial
from .study import Study

MAX_RECALLED = 2000  # Earlier renders that a new study looks through. This bounds its time and memory.
UNDER_WAY = "under way"


@dataclass(frozen=True)
class Generator:
    """What draws the pictures, apart from the prompt, the negative, the seed and the knobs' inputs."""

    fingerprint: str
    fingerprint_of: Callable[[Request], str]
    """The same for two requests only if they draw the same picture."""

    @classmethod
    def of_workflow(cls, workflow: Workflow) -> Self:
        return cls(workflow.fingerprint(sets_negative=True), workflow.fingerprint_of)

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name, lambda request: ascii((request.prompt, request.negative or "")))


class Note(BaseModel):
    """A render that some study holds. Without pictures, one that is under way."""

    prompt_id: str
    files: dict[str, Stamps]
    """By server: the models and input pictures that it was drawn with."""
    origin: str = ""
    folder: str = ""
    pictures: list[str] = []
    digest: str = ""
    candidate: Candidate | None = None
    judge: str | None = None
    features: Features | None = None


class EarlierRender(NamedTuple):
    candidate: Candidate
    features: Features

    @property
    def phrases(self) -> dict[str, str]:
        """By knob. None where an input such as another model may have changed what words draw."""
        if any(isinstance(value, str) for value in self.candidate.inputs.values()):
            return {}
        options = {knob: option for knob, option in self.candidate.knobs.items() if isinstance(option, str)}
        return {knob: option for knob, option in options.items() if option and option in self.candidate.prompt}


class SharedRenders:
    """For the studies of one call that writes nothing."""

    def __init__(self) -> None:
        self._notes: dict[str, dict[str, Note]] = defaultdict(dict)
        self._holders: dict[str, Pictures] = {}
        self._lock = threading.Lock()

    def try_lock(self, key: str) -> Callable[[], None] | None:
        """What releases the lock, or None if someone else has it."""
        return self._lock.release if self._lock.acquire(blocking=False) else None

    def keys(self, generator: str) -> Iterator[str]:
        return (key for key in list(self._notes) if key.startswith(generator))

    def read(self, key: str) -> dict[str, Note]:
        return dict(self._notes[key])

    def write(self, key: str, name: str, note: Note) -> None:
        self._notes[key][name] = note

    def remove(self, key: str, name: str) -> None:
        self._notes[key].pop(name, None)

    def address_of(self, pictures: Pictures) -> str:
        self._holders[str(id(pictures))] = pictures
        return str(id(pictures))

    def pictures_at(self, address: str) -> Pictures:
        return self._holders[address]


class SharedFolder(SharedRenders):
    """A folder for each render, with a note from each study that holds it. So no two studies write the same file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def try_lock(self, key: str) -> Callable[[], None] | None:
        lock = filelock.FileLock(self.folder / key / "lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return None
        return lock.release

    def keys(self, generator: str) -> Iterator[str]:
        return (f"{generator}/{folder.name}" for folder in (self.folder / generator).glob("*"))

    def read(self, key: str) -> dict[str, Note]:
        notes = {}
        for file in (self.folder / key).glob("*.json"):
            with contextlib.suppress(OSError, ValidationError):  # At worst, this costs one render.
                notes[file.stem] = Note.model_validate_json(file.read_bytes())
        return notes

    def write(self, key: str, name: str, note: Note) -> None:
        with contextlib.suppress(PermissionError):  # Windows, while another study reads the note's last version.
            write_whole(self.folder / key / f"{name}.json", note.model_dump_json(exclude_defaults=True))

    def remove(self, key: str, name: str) -> None:
        with contextlib.suppress(OSError):
            (self.folder / key / f"{name}.json").unlink()

    def address_of(self, pictures: Pictures) -> str:
        """Relative where it can be, so that `studies/` can be moved."""
        folder, studies = (Path(os.path.abspath(path)) for path in (pictures.folder, self.folder.parent))
        return (folder.relative_to(studies) if folder.is_relative_to(studies) else folder).as_posix()

    def pictures_at(self, address: str) -> Pictures:
        return PictureFolder(self.folder.parent / address)


@dataclass(frozen=True)
class Sharing:
    """What one study gives to the shared renders, and takes from them."""

    shared: SharedRenders
    generator: Generator
    study: Study

    def try_lock(self, request: Request) -> Callable[[], None] | None:
        """Held from before a render until it is offered, so that a study which wants the same one waits for it."""
        return self.shared.try_lock(self._key(request))

    def take(self, request: Request, server: str) -> Render | None:
        files = self._files().get(server, {})
        for note in self._held(self._key(request)):
            if not replaced_files(note.files, server, files):
                pictures = [self.shared.pictures_at(note.folder).read(picture) or b"" for picture in note.pictures]
                if digest_of(pictures) == note.digest:
                    return Render(pictures, shared_from=note.origin)
        return None

    def begin(self, request: Request, server: str, prompt_id: str) -> str:
        """The id to render under: ours, or that of a killed run whose render the server may have finished."""
        key, files = self._key(request), self._files()
        left = self.shared.read(key).get(UNDER_WAY)
        if left and not replaced_files(left.files, server, files.get(server, {})):
            return left.prompt_id
        self.shared.write(key, UNDER_WAY, Note(prompt_id=prompt_id, files=files))
        return prompt_id

    def end(self, request: Request) -> None:
        self.shared.remove(self._key(request), UNDER_WAY)

    def offer(self, number: int) -> None:
        with self.study.locked() as record:
            stored = record.stored_trials[number]
            key, note = self._key(record.space.request(stored.begun.candidate)), self._note(stored)
        if note and self.shared.read(key).get(note.pictures[0]) != note:
            self.shared.write(key, note.pictures[0], note)

    def offer_all(self) -> None:
        for number in list(self.study.record.stored_trials):
            self.offer(number)

    def earlier(self, server: str, files: Stamps, judge: str) -> Iterator[EarlierRender]:
        """Those that these files drew and this judge saw."""
        for key in islice(self.shared.keys(self._generator_key), MAX_RECALLED):
            for note in self._held(key):
                is_comparable = note.judge == judge and not replaced_files(note.files, server, files)
                if is_comparable and note.candidate and note.features:
                    yield EarlierRender(note.candidate, note.features)
                    break

    def _held(self, key: str) -> Iterator[Note]:
        """The note of a deleted picture is deleted too, since it holds the prompt's words."""
        for name, note in self.shared.read(key).items():
            if note.pictures and self.shared.pictures_at(note.folder).has(note.pictures[0]):
                yield note
            elif note.pictures:
                self.shared.remove(key, name)

    def _note(self, stored: StoredTrial) -> Note | None:
        if not (stored.rendered and stored.rendered.digest):
            return None
        record, pictures = self.study.record, stored.rendered.pictures
        judge = record.revision.judge
        return Note(
            prompt_id=stored.begun.prompt_id,
            files=self._files(),
            origin=f"{self.study.name} #{stored.number}",
            folder=self.shared.address_of(self.study.pictures),
            pictures=pictures,
            digest=stored.rendered.digest,
            candidate=stored.begun.candidate,
            judge=judge,
            features=record.measurement(pictures[0], judge).features if judge else None,
        )

    def _files(self) -> dict[str, Stamps]:
        with self.study.locked() as record:
            return dict(record.files)

    @property
    def _generator_key(self) -> str:
        return _short(self.generator.fingerprint)

    def _key(self, request: Request) -> str:
        return f"{self._generator_key}/{_short(self.generator.fingerprint_of(request), request.seed)}"


def _short(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
