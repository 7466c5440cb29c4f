"""Find the study that a run continues, or start one beside it. Scores that cannot be compared never share a study."""

import hashlib
import itertools
import json
import logging
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from optuna.study import StudyDirection
from optuna.trial import create_trial

from bridge import JUDGE_VERSION, Report, Workflow, as_code_block

from ..search import Attempt, distributions, ranked
from ..search.attempts import RESULT, report_attrs
from ..space import SearchSpace
from .ledger import Ledger
from .record import (
    ABOUT,
    FIRST_GUESS,
    FORMAT,
    FORMAT_KEY,
    LAST_RUN,
    READING,
    StoredStudy,
    artifact_attr,
    stored_studies,
)
from .store import Store

Rescore = Callable[[bytes, str], Report]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Basis:
    """What scores depend on besides the space."""

    fingerprints: dict[str, str] = field(default_factory=dict)
    """By what the user calls them: reference, workflow, judge model."""
    reference: bytes | None = None
    workflow: Workflow | None = None


def open_study(
    store: Store,
    space: SearchSpace,
    basis: Basis | None = None,
    *,
    read_reference: Callable[[], Report | None],
    rescore: Rescore | None = None,
) -> Ledger:
    """Every step can be repeated, so a crash at any point leaves nothing to repair."""
    basis, shape = basis or Basis(), _shape(space)
    with store.exclusive(space.name):
        family = stored_studies(store, space.name)
        comparable = [study for study in family if study.about["basis"] == basis.fingerprints]
        study = next((study for study in comparable if study.about["shape"] == shape), None)
        if study is None:
            # Read first: a judge that does not work should leave no empty study behind.
            reading = read_reference()
            study = _create(store, space, basis, _reason(family, comparable, basis), reading)
        elif study is not family[-1]:
            log.info("Back to the earlier study %s, which has this space, reference, workflow and judge.", study.name)
        study.space = space
        _carry([other for other in comparable if other is not study], study, rescore)
        study.set(LAST_RUN, 1 + max((other.attrs.get(LAST_RUN, 0) for other in family), default=0))
    return Ledger(study)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps([JUDGE_VERSION, value], sort_keys=True).encode()).hexdigest()[:32]


def _shape(space: SearchSpace) -> str:
    # Without defaults, so that a key added by a later release does not change it.
    return _digest(space.model_dump(include={"template", "negative", "knobs", "axes", "never"}, exclude_defaults=True))


def _questions(space: SearchSpace) -> str:
    axes = space.rubric.model_dump(exclude_defaults=True)["axes"]
    for knob in (knob for axis in axes.values() for knob in axis.get("knobs", {}).values()):
        knob["options"].sort()
    return _digest(axes)


def _reason(family: list[StoredStudy], comparable: list[StoredStudy], basis: Basis) -> str:
    if not family:
        return ""
    if comparable:
        return f"The space has changed since {comparable[-1].name}."
    before = family[-1].about["basis"]
    changed = [key for key in before | basis.fingerprints if before.get(key) != basis.fingerprints.get(key)]
    return f"It has another {' and '.join(changed)} than {family[-1].name}, so their scores cannot be compared."


def _create(store: Store, space: SearchSpace, basis: Basis, reason: str, reading: Report | None) -> StoredStudy:
    storage = store.storage
    existing = {study.study_name: study for study in storage.get_all_studies()}
    for name in itertools.chain([space.name], (f"{space.name}-{number}" for number in itertools.count(2))):
        if name not in existing:
            study_id = storage.create_new_study([StudyDirection.MAXIMIZE], name)
            break
        study_id = existing[name]._study_id
        unused = ABOUT not in existing[name].system_attrs and not storage.get_n_trials(study_id)
        if unused and existing[name].directions == [StudyDirection.MAXIMIZE]:
            break
    study = StoredStudy(store, name, study_id, {})
    storage.set_study_user_attr(study_id, FORMAT_KEY, FORMAT)
    reference_id = str(uuid.uuid4()) if basis.reference else None
    if basis.reference and reference_id:
        store.save_picture(reference_id, basis.reference)
        study.set(*artifact_attr(reference_id, "reference.png").popitem())
        remarks = as_code_block([f"Study {name}. {reason}", *(reading.notes if reading else [])])
        study.write_note(f"{remarks}\n![The reference](/artifacts/{study_id}/{reference_id})\n")
    study.set(READING, reading and reading.to_dict())
    about = {
        "family": space.name,
        "basis": basis.fingerprints,
        "shape": _shape(space),
        "questions": _questions(space),
        "space": space.model_dump(mode="json", exclude={"reference", "workflow", "wildcards"}, exclude_defaults=True),
        "workflow": basis.workflow and basis.workflow.to_dict(),
        "reference": reference_id,
        "reason": reason,
    }
    study.set(ABOUT, about)  # Last, since it is what makes the study ours.
    if reason:
        log.info("Starting the study %s; the earlier one stays as it is. %s", name, reason)
    return study


def _carry(sources: list[StoredStudy], study: StoredStudy, rescore: Rescore | None) -> None:
    """Copy in every render that the space still describes, with its picture."""
    space, store, carried = study.space, study.store, 0
    present = {(a.candidate.recipe, a.candidate.seed) for a in study.attempts()} if sources else set()
    choices, left_out = distributions(space), []
    for source in sources:
        for attempt in source.attempts():
            old, report = attempt.candidate, attempt.report
            if (old.recipe, old.seed) in present or report is None:
                continue
            if (params := _fitting_params(attempt, space, whole=rescore is None)) is None:
                left_out.append(attempt)
                continue
            if rescore and source.about["questions"] != study.about["questions"]:
                if (picture := store.picture(attempt.picture_id)) is None:
                    continue
                if not carried:
                    log.info("The judge's questions have changed, so it scores the stored pictures again.")
                report = rescore(picture, old.prompt)
            trial = create_trial(
                params=params,
                distributions={name: choices[name] for name in params},
                value=report.overall_score,
                user_attrs=attempt.user_attrs()
                | report_attrs(report)
                | {"carried_from": f"{source.name} #{attempt.number}"},
                system_attrs={RESULT: {"report": report.to_dict(), "picture": attempt.picture_id}}
                | artifact_attr(attempt.picture_id, "render.png"),
            )
            study.write_trial_note(store.storage.create_new_trial(study.id, trial), old.prompt, report)
            present.add((old.recipe, old.seed))
            carried += 1
    if carried:
        log.info("Carried %d earlier renders into %s.", carried, study.name)
    if left_out and not present:  # No render fits, but the best one still says where to start.
        study.set(FIRST_GUESS, _surviving(ranked(left_out)[0], space))


def _surviving(attempt: Attempt, space: SearchSpace) -> dict[str, Any]:
    return {name: value for name, value in attempt.candidate.params.items() if value in space.params.get(name, ())}


def _fitting_params(attempt: Attempt, space: SearchSpace, *, whole: bool) -> dict[str, Any] | None:
    """The params under which `space` says the same as the attempt did, in any order. A new knob says nothing."""
    old, params = attempt.candidate, _surviving(attempt, space)
    for name, values in space.params.items():
        silent: str | float = "" if name in space.knobs else 1.0
        if name not in params and silent in values:
            params[name] = silent
    new = space.candidate(
        params, {knob: added for knob, added in old.added.items() if knob in space.words and space.knobs[knob].open}
    )

    def phrases(text: str) -> list[str]:
        return sorted(re.split(r"\s*,\s*", text))

    same = (phrases(new.prompt), phrases(new.negative), new.inputs) == (
        phrases(old.prompt),
        phrases(old.negative),
        old.inputs,
    )
    # Without a judge to ask again, a score from before a knob existed does not cover that knob's axis.
    return params if same and space.allows(old.prompt) and (not whole or len(params) == len(space.params)) else None
