"""Find the study that a run continues. Renders that cannot be compared never share a study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.server.stamps import Stamps
from bridge.space import Candidate, SearchSpace
from comfy_nodes.common.files import as_remembered

from .record import Record
from .study import StoredStudy


@dataclass(frozen=True)
class StudyIdentity:
    """What a study's pictures and scores depend on, other than the space and the judge."""

    fingerprints: dict[str, str] = field(default_factory=dict)
    """By what the user calls them: reference, workflow."""
    server: str = ""
    files: Stamps = field(default_factory=dict)

    def differences(self, study: StoredStudy) -> list[str]:
        theirs = study.header.fingerprints
        changed = [key for key in theirs | self.fingerprints if theirs.get(key) != self.fingerprints.get(key)]
        return changed or replaced_files(study.record.files, self.server, self.files)


def replaced_files(seen: Mapping[str, Stamps], server: str, files: Stamps) -> list[str]:
    """Those of a server's files that are not the ones seen before. A file's time counts only on its own server."""
    replaced = set()
    for other_server, stamps in seen.items():
        for name in files.keys() & stamps.keys():
            is_touched = other_server == server and files[name].modified != stamps[name].modified
            if is_touched or files[name].content != stamps[name].content:
                replaced.add(name)
    return sorted(replaced)


@dataclass(frozen=True)
class Lineage:
    continued: StoredStudy | None
    relatives: list[StoredStudy]
    """The other studies whose renders can be compared with ours."""
    reason: str = ""
    """Why no study of the family is continued."""


def find_lineage(family: list[StoredStudy], space: SearchSpace, identity: StudyIdentity, *, has_judge: bool) -> Lineage:
    """A study goes on for as long as the space can say all that it rendered. `family` is in order of last run."""
    comparable = [study for study in family if not identity.differences(study)]
    own = [study for study in comparable if not is_of_a_namesake(study, space)]
    unchanged = [study for study in own if study.record.space.shape == grown(space, study.record).shape]
    fitting = unchanged or [study for study in own if _fits(study.record, space, has_judge=has_judge)]
    if fitting:
        return Lineage(fitting[-1], [study for study in comparable if study is not fitting[-1]])
    if own:
        reason = f"The space can no longer say all that {own[-1].name} rendered."
    elif comparable:
        reason = f"{comparable[-1].name} belongs to {comparable[-1].last_run.space_file}."
    elif family:
        changed = " and ".join(identity.differences(family[-1]))
        reason = f"It has another {changed} than {family[-1].name}, so their scores cannot be compared."
    else:
        reason = ""
    return Lineage(None, comparable, reason)


def grown(space: SearchSpace, record: Record) -> SearchSpace:
    """The space with the options that this study has gained in its runs."""
    return space.with_gains(record.revision.added_options, record.revision.grown)


def respelled(candidate: Candidate, space: SearchSpace, *, has_judge: bool) -> Candidate | None:
    new = space.respell(candidate)
    # Without a judge to ask again, a score from before a knob existed does not cover that knob's axis.
    if new and (has_judge or len(new.params) in (0, len(space.params))):
        return new
    return None


def space_file(space: SearchSpace) -> str | None:
    return as_remembered(space.file) if space.file else None


def is_of_a_namesake(study: StoredStudy, space: SearchSpace) -> bool:
    """Whether the study was last run from another file of the same name, as a/space.yaml is to b/space.yaml."""
    if not (space.file and study.last_run.space_file):
        return False
    theirs = Path(study.last_run.space_file)
    return theirs.name == space.file.name and theirs.is_file() and not theirs.samefile(space.file)


def _fits(record: Record, space: SearchSpace, *, has_judge: bool) -> bool:
    space = grown(space, record)
    candidates = [stored.begun.candidate for stored in record.stored_trials.values() if not stored.failed]
    return all(respelled(candidate, space, has_judge=has_judge) for candidate in candidates)
