"""The stored format: what a study keeps beyond Optuna's own fields. docs/studies.md describes it.

Studies of this format must open in every later release. Change it only with a new version and a migration.
"""

import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import optuna
from optuna.artifacts import ArtifactMeta
from optuna.trial import FrozenTrial, TrialState

from bridge import Report, Workflow

from ..search import Attempt
from ..space import SearchSpace
from .store import StorageError, Store

FORMAT = 1
FORMAT_KEY, STOP_KEY = "format_version", "stop_reason"  # User attrs of a study.
ABOUT, READING, LAST_RUN = "calibrator:about", "calibrator:reading", "calibrator:last_run"  # Its system attrs.
FIRST_GUESS = "calibrator:first_guess"
CLAIM = "calibrator:claim"  # A trial's system attr: who renders it, where, and under which ticket.


@dataclass
class StoredStudy:
    store: Store
    name: str
    id: int
    attrs: dict[str, Any]

    @property
    def about(self) -> dict[str, Any]:
        return dict(self.attrs[ABOUT])

    @cached_property
    def space(self) -> SearchSpace:
        return SearchSpace.model_validate(self.about["space"])

    @property
    def workflow(self) -> Workflow | None:
        return Workflow.from_dict(self.about["workflow"]) if self.about["workflow"] else None

    @property
    def reading(self) -> Report | None:
        return Report.parse(self.attrs[READING]) if self.attrs.get(READING) else None

    @property
    def stop_reason(self) -> str:
        return str(self.store.storage.get_study_user_attrs(self.id).get(STOP_KEY, ""))

    def trials(self) -> list[FrozenTrial]:
        return self.store.storage.get_all_trials(self.id, deepcopy=False)

    def attempts(self) -> list[Attempt]:
        """Every trial that has a score."""
        found = (Attempt.of(trial, self.space) for trial in self.trials() if trial.state != TrialState.FAIL)
        return [attempt for attempt in found if attempt.report]

    def set(self, key: str, value: Any) -> None:
        self.store.storage.set_study_system_attr(self.id, key, value)
        self.attrs[key] = value

    def as_optuna(self, sampler: optuna.samplers.BaseSampler) -> optuna.Study:
        return optuna.load_study(study_name=self.name, storage=self.store.storage, sampler=sampler)

    def write_note(self, markdown: str, trial_id: int | None = None) -> None:
        """What optuna-dashboard's `save_note` stores. That function reads every earlier note each time."""
        prefix = "dashboard:" if trial_id is None else f"dashboard:{trial_id}:"
        self.store.storage.set_study_system_attr(self.id, f"{prefix}note_str:0", markdown)
        self.store.storage.set_study_system_attr(self.id, f"{prefix}note_ver", 1)

    def write_trial_note(self, trial_id: int, prompt: str, report: Report) -> None:
        if self.store.url:
            self.write_note(report.model_copy(update={"prompt_used": prompt}).to_markdown(), trial_id)


def stored_studies(store: Store, family: str | None = None) -> list[StoredStudy]:
    """Our studies, the one run last at the end. A family is a study and those started beside it."""
    found = []
    for study in store.storage.get_all_studies():
        if family and not re.fullmatch(rf"{re.escape(family)}(-\d+)?", study.study_name):
            continue
        if (version := study.user_attrs.get(FORMAT_KEY, FORMAT)) != FORMAT:
            raise StorageError(
                f"The study {study.study_name} in {store.name} has the newer format {version}, and this release "
                f"reads format {FORMAT}. Update Prompt Calibrator."
            )
        if ABOUT in study.system_attrs and family in (None, study.system_attrs[ABOUT]["family"]):
            ours = {key: value for key, value in study.system_attrs.items() if key.startswith("calibrator:")}
            found.append(StoredStudy(store, study.study_name, study._study_id, ours))
    return sorted(found, key=lambda study: study.attrs.get(LAST_RUN, 0))


def artifact_attr(artifact_id: str | None, filename: str) -> dict[str, str]:
    """The system attr by which Optuna and its dashboard know a picture."""
    if not artifact_id:
        return {}
    return {f"artifacts:{artifact_id}": json.dumps(asdict(ArtifactMeta(artifact_id, filename, "image/png", None)))}
