"""Open the study for a run, and move it on to a new space or judge. A crash at any step leaves nothing to repair."""

import logging
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image
from pydantic_core import to_json

from bridge.references import References
from bridge.space import SearchSpace
from bridge.workflow import Workflow
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import png_bytes
from comfy_nodes.common.report import Report
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.judge import Judge, identify, read_reference
from comfy_nodes.judge.odd_ones import without
from comfy_nodes.judge.reading import Reading

from .allowing import widened
from .carrying import carry_renders, first_guess
from .entries import Entry, Opened, Revised, RunStarted
from .identity import Lineage, StudyIdentity, find_lineage, grown, space_file
from .measuring import measure_stored, reading_entries
from .record import stored_form
from .store import Store
from .study import Study

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judging:
    """The judge of a study, and what it compares with."""

    judge: Judge
    references: References
    models: dict[str, str] = field(default_factory=dict)
    """What to store of it, so that a later run with no model named takes the same."""
    odd: Sequence[int] = ()
    """The positions of the references that are no part of the goal."""

    @property
    def pictures(self) -> list[Image.Image]:
        return without(self.odd, self.references.pictures)

    def read(self, space: SearchSpace, known: Reading | None = None) -> Reading:
        return read_reference(self.judge, Goal(self.pictures, space.rubric), known)


def open_study(
    store: Store,
    space: SearchSpace,
    identity: StudyIdentity,
    judging: Judging | None,
    workflow: Workflow | None = None,
    reading: Report | None = None,
) -> Study:
    """Without `judging`, renders bring their own reports, and `reading` may be one on the reference."""
    judge_identity = identify(judging.judge) if judging else None
    names, odd = (list(judging.references.names), list(judging.odd)) if judging else ([], [])
    stored_workflow = workflow.to_dict() if workflow else None
    with store.exclusive(space.name):
        family = store.studies(space.name)
        lineage = find_lineage(family, space, identity, has_judge=bool(judging))
        study: Study | None = lineage.continued
        if study is None:
            header = Opened(
                name=store.free_name(space.name),
                family=space.name,
                reason=lineage.reason,
                fingerprints=identity.fingerprints,
                references=[str(uuid.uuid4()) for _ in names],
                workflow=stored_workflow,
            )
            guess = first_guess(lineage.relatives, space, has_judge=bool(judging))
            revision = Revised(
                space=stored_form(space), judge=judge_identity, reading=reading, first_guess=guess, odd=odd
            )
            study = store.create(header, [revision, *_first_reading(header, space, judging, judge_identity, lineage)])
            if lineage.reason:
                log.info("Starting the study %s; the earlier one stays as it is. %s", study.name, lineage.reason)
        else:
            if study is not family[-1]:
                log.info("Back to the earlier study %s, which has this space, reference and workflow.", study.name)
            reading = reading or study.record.revision.reading
            revise(study, grown(space, study.record), judging, judge=judge_identity, reading=reading, odd=odd)

        if judging:
            _keep_references(study, judging.references)
        carry_renders(lineage.relatives, study, has_judge=bool(judging))
        if judging and judge_identity and (checklist := study.record.checklist):
            measure_stored(study, judging.judge, judge_identity, checklist)
        is_new = to_json(stored_workflow) != to_json(study.record.workflow)
        started = RunStarted(
            space_file=space_file(space),
            workflow=stored_workflow if is_new else None,
            judge_models=judging.models if judging else {},
            reference_names=names,
        )
        study.append(started)
    return study


def revise(study: Study, space: SearchSpace, judging: Judging | None, **changes: Any) -> None:
    """Make `space` the study's, with these other changes to its revision.

    The stored pictures get their new answers first. Until they all have, the last revision stands, whole.
    """
    current = study.record.revision
    allowed = widened(current.allowed, study.record.space, space)
    revision = current.model_copy(update={"space": stored_form(space), "allowed": allowed, **changes})
    if revision == current:
        return
    if judging and revision.judge:
        known = study.record.reading(revision.judge, judging.odd)
        reading = judging.read(space, known)
        if entries := reading_entries(without(judging.odd, study.header.references), reading, known):
            study.append(*entries)
        measure_stored(study, judging.judge, revision.judge, Checklist.of(space.rubric, reading))
    study.append(revision.model_copy(update={"at": time.time()}))


def _keep_references(study: Study, references: References) -> None:
    for picture_id, picture in zip(study.header.references, references.pictures, strict=True):
        if study.pictures.read(picture_id) != (png := png_bytes(picture)):
            study.pictures.save(picture_id, png)


def _first_reading(
    header: Opened, space: SearchSpace, judging: Judging | None, identity: str | None, lineage: Lineage
) -> list[Entry]:
    """Before the study is created, so that a judge that does not work leaves no empty study behind."""
    if not (judging and identity):
        return []
    known = nothing = Reading.empty(identity, len(judging.pictures))
    for relative in lineage.relatives:
        known = known.plus(relative.record.reading(identity, judging.odd))
    return reading_entries(without(judging.odd, header.references), judging.read(space, known), nothing)
