"""Find a stored study for the commands that only look at one."""

import contextlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.references import References
from bridge.space import SearchSpace
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.files import safe_name

from ..results import Summary, export
from ..study.identity import grown, is_of_a_namesake, space_file
from ..study.store import DatabaseStore
from ..study.study import StoredStudy
from .folders import STUDIES, StudyFolder, results_folder, store_at

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundStudy:
    store: DatabaseStore
    study: StoredStudy

    def write_results(self, studies: Path = STUDIES) -> tuple[Summary, Path]:
        summary, folder = Summary(self.study), results_folder(self.store, self.study, studies)
        export(summary, folder)
        return summary, folder


@contextlib.contextmanager
def find_study(
    space_path: Path | None, name: str | None, storage: str | None, artifacts: Path | None
) -> Iterator[FoundStudy]:
    """The study of that space or name, or else the one run last. A family's name means the last of the family."""
    space = SearchSpace.load(space_path) if space_path else None
    if space and not name:
        name = space.name
    store = store_at(storage, artifacts) if storage else StudyFolder.holding(name).store(artifacts)
    if store.database.file and not store.database.file.is_file():  # Opening it would create it.
        raise InputError(f"There is no study at {store.database.name}. Check the path.")
    with store.opened():
        every = store.studies()
        study = _choose(every, name, space)
        if study is None:
            known = ", ".join(map(_own_name, every)) or "none"
            raise InputError(
                f"{store.database.name} holds no study {space_path or name or 'of ours'}. It has: {known}."
            )
        others = [
            _own_name(other) for other in every if other.header.family == study.header.family and other is not study
        ]
        beside = f" Beside it, for --study: {', '.join(others)}." if others else ""
        log.info("%s", f"Showing the study {study.name}. {study.header.reason}".rstrip() + beside)
        study.update_mirror()
        yield FoundStudy(store, study)


def _choose(every: list[StoredStudy], name: str | None, space: SearchSpace | None) -> StoredStudy | None:
    family = [study for study in every if name in (None, study.header.family, safe_name(study.header.family))]
    if not family:
        return next((study for study in every if name in (study.name, _own_name(study))), None)
    if space is None:
        return family[-1]
    own = [study for study in family if not is_of_a_namesake(study, space)]
    # Studies from before format 2, and those of a file that has moved, are known only by what they hold.
    is_there = space.references and all(path.exists() for path in space.references)
    reference = References.open(space.references).fingerprint if is_there else None

    def likelihood(study: StoredStudy) -> tuple[bool, ...]:
        if study.last_run.space_file == space_file(space) and space.file:
            return (True,)
        is_same_space = study.record.space.shape == grown(space, study.record).shape
        return False, is_same_space, study.header.fingerprints.get("reference") == reference

    return max(reversed(own), key=likelihood, default=None)


def _own_name(study: StoredStudy) -> str:
    """A name for `--study` that means this study even if another of its family was run later."""
    return f"{study.name}-1" if study.name == study.header.family else study.name
