"""Bring a study of format 1 to format 2.

Format 1 kept everything in Optuna's attrs, and reports in place of measurements. Those reports stand until the study
is run again, when the judge measures its pictures.

A kill loses nothing: pictures are only copied or replaced whole, and the database changes in one transaction.
"""

import logging
import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from bridge.space import SearchSpace
from bridge.workflow import Workflow
from bridge.workflow.credentials import credentials_in, redacted
from comfy_nodes.common.errors import StorageError
from comfy_nodes.common.pictures import without_metadata
from comfy_nodes.common.report import Report

from . import log, mirror, optuna_private
from .database import Database
from .entries import FORMAT, Claimed, Entry, Failed, Opened, Rendered, Revised, RunStarted, RunStopped, TrialBegun
from .optuna_private import OptunaStudy
from .pictures import Pictures, derived_id
from .record import Record, stored_form
from .trial_attrs import from_optuna

ABOUT, READING = "calibrator:about", "calibrator:reading"
LAST_RUN, FIRST_GUESS = "calibrator:last_run", "calibrator:first_guess"
CLAIM, RESULT = "calibrator:claim", "calibrator:result"

logger = logging.getLogger(__name__)


def from_format_1(database: Database, pictures_of: Callable[[str], Pictures], found: OptunaStudy) -> OptunaStudy:
    """Returns the study as it is afterwards."""
    about = database.storage.get_study_system_attrs(found.id).get(ABOUT)
    with database.exclusive(about["family"] if about else found.name):
        user_attrs = database.storage.get_study_user_attrs(found.id)
        if user_attrs[mirror.FORMAT_ATTR] != 1:  # Another worker came first.
            return replace(found, user_attrs=user_attrs)
        if not about:
            logger.warning(
                "%s was renamed under release 0.1, which lost its space. Only the dashboard opens it.", found.name
            )
            return found
        entries = _Format1(database, pictures_of(about["family"]), found).entries()
        key = str(uuid.uuid4())
        user_attrs |= {mirror.FORMAT_ATTR: FORMAT, mirror.KEY_ATTR: key}
        with database.erasing_transaction() as connection:  # The old workflow may hold an API key.
            log.append(connection, key, 0, entries)
            optuna_private.write_study_attrs(connection, found.id, user_attrs, {ABOUT: None})
            mirror.update(connection, found.id, Record(entries))
    logger.info("The study %s is now stored in format %d, with all its trials and pictures.", found.name, FORMAT)
    return replace(found, user_attrs=user_attrs)


class _Format1:
    def __init__(self, database: Database, pictures: Pictures, found: OptunaStudy) -> None:
        self.database, self.pictures, self.found = database, pictures, found
        self.attrs = database.storage.get_study_system_attrs(found.id)
        self.about: dict[str, Any] = self.attrs[ABOUT]
        self.space = SearchSpace.model_validate(self.about["space"])
        self.workflow = Workflow.from_dict(self.about["workflow"]) if self.about["workflow"] else None
        self.graph = self.workflow.graph if self.workflow else {}
        self.has_credentials = bool(credentials_in(self.graph))

    def entries(self) -> list[Entry]:
        revision = Revised(
            space=stored_form(self.space),
            reading=self.attrs.get(READING),
            first_guess=self.attrs.get(FIRST_GUESS, {}),
        )
        entries: list[Entry] = [self._header(), revision, RunStarted(at=self._last_run_time())]
        for trial in self.database.storage.get_all_trials(self.found.id, deepcopy=False):
            if CLAIM in trial.system_attrs or trial.state in (TrialState.COMPLETE, TrialState.FAIL):
                entries += self._trial(trial)
        return [*entries, RunStopped(reason=self.found.user_attrs.get(mirror.STOP_ATTR, ""))]

    def _header(self) -> Opened:
        fingerprints = {key: value for key, value in self.about["basis"].items() if key != "judge model"}
        if self.workflow:  # Credentials no longer count in it.
            fingerprints["workflow"] = self.workflow.fingerprint(sets_negative=self.space.negative is not None)
        return Opened(
            name=self.found.name,
            family=self.about["family"],
            reason=self.about["reason"],
            fingerprints=fingerprints,
            references=[self.about["reference"]] if self.about["reference"] else [],
            workflow=self.workflow.to_dict() if self.workflow else None,
        )

    def _last_run_time(self) -> float:
        """Format 1 kept only the order of a family's runs."""
        with self.database.transaction() as connection:
            return optuna_private.last_trial_time(connection) + int(self.attrs.get(LAST_RUN, 0)) / 1e6

    def _trial(self, trial: FrozenTrial) -> list[Entry]:
        number, old = trial.number, from_optuna(trial, self.space)
        claim, result = trial.system_attrs.get(CLAIM), trial.system_attrs.get(RESULT)
        started = (trial.datetime_start or datetime.now()).timestamp()
        ended = trial.datetime_complete.timestamp() if trial.datetime_complete else started
        begun = TrialBegun(
            at=started,
            number=number,
            candidate=replace(old.candidate, params=self.space.known_params(old.candidate)),
            stage=old.stage,
            prompt_id=claim["ticket"] if claim else str(uuid.uuid4()),
            carried_from=trial.user_attrs.get("carried_from", ""),
        )
        if trial.state == TrialState.FAIL:
            return [
                begun,
                Failed(at=ended, number=number, reason=redacted(trial.user_attrs.get("error", ""), self.graph)),
            ]
        if result:
            pictures = [self._own_picture(result["picture"], begun)] if result["picture"] else []
            return [begun, Rendered(at=ended, number=number, pictures=pictures, report=Report.parse(result["report"]))]
        if not claim or old.report:  # Told by someone's own Optuna loop, or in the dashboard.
            return [begun, Rendered(at=ended, number=number, report=old.report)]
        if self.database.locks.is_held_elsewhere(claim["worker"]):
            raise StorageError(f"An older release is still running the study {self.found.name}. Stop that run first.")
        return [begun, Claimed(number=number, worker=None, slot=claim["lane"])]

    def _own_picture(self, picture: str, begun: TrialBegun) -> str:
        """A carried trial shared its file with another study, and a file's metadata may hold an API key."""
        own = derived_id(self.found.name, picture) if begun.carried_from else picture
        if own == picture and not self.has_credentials:
            return picture
        png = self.pictures.read(picture)
        if not png:  # It may be in another folder, under the old id.
            return picture
        self.pictures.save(own, without_metadata(png) if png.startswith(b"\x89PNG") else png)
        return own
