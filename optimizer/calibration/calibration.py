"""One run, from a space and settings to a study and its results."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import optuna

from bridge.references import References
from bridge.renderers import Draw
from bridge.space import SearchSpace
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.errors import CalibratorError, InputError, StudyDeleted
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.report import Report
from comfy_nodes.judge.judge import assess_references

from ..results import Summary, export
from ..results.previews import thumbnail
from ..search import Search, TrialRecord
from ..study.oddities import oddities
from ..study.record import Record
from ..study.revising import open_study
from ..study.runner import Runner
from ..study.sampler import CalibratorSampler
from ..study.sharing import SharedRenders, Sharing
from ..study.slots import RenderSlot
from ..study.store import DatabaseStore, Store
from ..study.study import StoredStudy, Study
from .drafting import Drafter
from .equipment import Equipment, Evaluate, Outfitter, for_evaluate, judge_place
from .events import Event, Finished, Rescored, Started, TrialFinished
from .folders import StudyFolder, results_folder, store_at
from .growing import Gardener
from .narrowing import narrowed, without_odd_ones
from .recalling import recall_earlier_renders
from .settings import Settings
from .sharing import shared_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkup:
    references: References
    servers: dict[str, str]
    """ComfyUI's version, by address."""
    judge_model: str
    reading: Report
    """The reference against itself."""


@dataclass(frozen=True)
class Series:
    """What the runs of one command have in common, so that they use one judge and pay for no render twice."""

    stop: threading.Event = field(default_factory=threading.Event)
    renders: SharedRenders = field(default_factory=SharedRenders)
    """Used where the folder's cannot be."""


class Calibration:
    """`run` it once. `stop`, `pick` and `add_options` may be called meanwhile, from any thread.

    Args:
        space: What to vary. If it has no knobs, the judge drafts them.
        settings: The rest, as on the command line.
        render: Draws the pictures, in place of the space's renderer.
        evaluate: Draws and judges them, in place of both renderer and judge.
        reading: With `evaluate`, a report on the reference itself.
        series: What this run has in common with others of the same command.
    """

    def __init__(
        self,
        space: SearchSpace,
        settings: Settings,
        *,
        render: Draw | None = None,
        evaluate: Evaluate | None = None,
        reading: Report | None = None,
        series: Series | None = None,
    ) -> None:
        self.space, self.settings = settings.applied_to(space), settings
        self.limits = settings.limits(space)
        self._render, self._evaluate, self._reading = render, evaluate, reading
        self._stop, self._series = threading.Event(), series
        self._outfitter = Outfitter(settings, self._stop, series.stop if series else self._stop)
        self._gardener = Gardener(self.limits.budget)
        self._study: Study | None = None
        self._told: set[str] = set()

    def draft(self, *, saves: bool) -> None:
        """Give a space that has no knobs the judge's own. A run does this by itself."""
        if self.space.knobs:
            return
        if self._evaluate:
            raise InputError("The space has no knobs, and with `evaluate` there is no judge to draft them. Add some.")
        drafter = Drafter.of(self.space, self._outfitter, uses_comfyui=self._uses_comfyui)
        drafted = drafter.saved() if saves else drafter.in_memory()
        if url := self.space.judge.url:  # A draft holds it without its credentials.
            drafted = drafted.with_keys(judge=drafted.judge.model_copy(update={"url": url}))
        self.space = self.settings.applied_to(drafted).with_keys(name=drafted.name)
        self.limits = self.settings.limits(self.space)

    def check(self) -> Checkup:
        """Try out everything that a run needs, but render and store nothing."""
        equipment = self._equip()
        assert equipment.judging, "an `evaluate` function has no judge to check"
        judging = equipment.judging
        servers = {client.name: client.version() for client in equipment.clients}
        reading = assess_references(judging.judge, Goal(judging.pictures, self.space.rubric))
        _tell_notes(reading, self.space)
        return Checkup(judging.references, servers, equipment.judge_model, reading)

    def run(self, on_event: Callable[[Event], None] = lambda event: None) -> Finished:
        """Run or resume the study. A stop that comes before the study is open is raised, as `Stopped`."""
        self.draft(saves=self.settings.uses_folder)
        store = self._store()
        equipment = self._equip(self._earlier_judge(store))
        shared = self._shared_renders() if equipment.generator else None
        with store.opened():
            self.space = self.space.with_keys(name=store.family_of(self.space.name))
            study = open_study(
                store, self.space, equipment.identity, equipment.judging, equipment.workflow, self._reading
            )
            self._study = study
            sharing = Sharing(shared, equipment.generator, study) if shared and equipment.generator else None
            if sharing and equipment.judging:
                recall_earlier_renders(sharing, self.space, equipment.judging, equipment.identity)
            folder = self._results_folder(store, study)
            if equipment.judging and (reading := study.record.reference_report()):
                _tell_notes(reading, self.space)
            on_event(Started(study.name, study.record.scored(), self.limits.budget))

            def on_trial(trial: TrialRecord) -> None:
                on_event(TrialFinished(trial))
                self._tell_of_oddities(study)
                if folder:  # Now, while a server renders, rather than all at once for the report.
                    thumbnail(study.pictures, trial.picture_id, folder)

            def before_claim(slot: RenderSlot) -> None:
                judging = equipment.judging
                if judging and slot.judge:  # This slot's server is known to answer.
                    judging = replace(judging, judge=slot.judge)
                if judging and self._gardener.is_due(study, self.space):
                    runner.announce()  # The last trial, before what follows from it.
                if not self._stop.is_set() and (growth := self._gardener.grow(study, self.space, judging)):
                    on_event(Rescored(Summary(study).trials, growth))

            runner = Runner(
                study, equipment.slots, self.limits, self._search, on_trial, before_claim, self._stop, sharing
            )
            runner.queue.check_files(equipment.identity.server, equipment.identity.files)
            if sharing:
                sharing.offer_all()
            with self._concluded_on_error(runner, folder, on_event):
                runner.run()
            return self._conclude(runner, folder, on_event)

    def stop(self) -> None:
        """End the run soon. A render under way in ComfyUI is cancelled, and is the first that the next run sends."""
        self._stop.set()

    def pick(self, trial: int) -> None:
        """Make a finished trial the winner, whatever its score."""
        self._open_study().pick(trial)

    def add_options(self, knob: str, options: Sequence[str], grown_space: SearchSpace | None = None) -> None:
        """Give a knob more options from the next trial on. They stay with the study in later runs.

        Before the run has opened its study, a knob that the judge has added is known only from `grown_space`.
        """
        space = self._study.record.space if self._study else grown_space or self.space
        self._gardener.new_options.put((knob, space.new_options(knob, options)))

    def as_optuna(self) -> optuna.Study:
        """The study after the run, with a sampler that goes on as the run would have."""
        study = self._open_study()
        record, result = study.record, study.as_optuna()
        result.sampler = CalibratorSampler(
            record.space,
            seed=self.settings.search_seed,
            strategy=self.settings.sampler,
            reading=record.reference_report(),
            choices=record.choices,
            allowed=record.allowed,
        )
        return result

    def _open_study(self) -> Study:
        if self._study is None:
            raise InputError("No study is open yet. Start the run first.")
        return self._study

    @property
    def _uses_comfyui(self) -> bool:
        return not self._render and self.space.renderer == "comfyui"

    def _earlier_judge(self, store: Store) -> str | None:
        """The model of the last run, so that a model which the user gets later does not change the scores."""
        is_new = not isinstance(store, DatabaseStore) or (store.database.file and not store.database.file.is_file())
        if is_new or self.space.judge.model or self._evaluate:
            return None
        with store.opened():
            judged = [study for study in store.studies(store.family_of(self.space.name)) if study.header.references]
            if not judged:
                return None
            models = judged[-1].last_run.judge_models
        return DEFAULT_MODEL if models is None else models.get(judge_place(self.space, has_comfyui=self._uses_comfyui))

    def _equip(self, earlier_judge: str | None = None) -> Equipment:
        if self._evaluate:
            return for_evaluate(self._evaluate)
        if self._render:
            equipment = self._outfitter.for_function(self.space, earlier_judge, self._render)
        elif self.space.renderer == "sketch":
            equipment = self._outfitter.for_sketch(self.space, earlier_judge)
        else:
            equipment = self._outfitter.for_comfyui(self.space, earlier_judge)
        log.info("The judge (%s) is reading the reference. %s", equipment.judge_model, equipment.judge_remark)
        assert equipment.judging
        judging = without_odd_ones(equipment.judging, self.space)
        self.space = narrowed(self.space, judging)
        return replace(equipment, judging=judging)

    def _shared_renders(self) -> SharedRenders | None:
        if self.settings.fresh:
            return None
        # Nothing but its name tells an earlier call's render function from this one.
        if self.settings.uses_folder and (self.settings.generator or not self._render):
            return shared_folder()
        return self._series.renders if self._series else None

    def _store(self) -> Store:
        settings = self.settings
        if settings.storage:
            return store_at(settings.storage, settings.artifact_dir)
        if not settings.uses_folder:
            return Store()
        # To look for a renamed study opens every database, which a batch would do for every picture.
        find = StudyFolder.own if self._series else StudyFolder.named
        return find(self.space.name).store(settings.artifact_dir)

    def _results_folder(self, store: Store, study: Study) -> Path | None:
        if self.settings.uses_folder and isinstance(store, DatabaseStore) and isinstance(study, StoredStudy):
            return results_folder(store, study)
        return None

    def _search(self, record: Record) -> Search:
        return Search(
            record.space,
            seed=self.settings.search_seed,
            strategy=self.settings.sampler,
            reading=record.reference_report(),
            target=self.limits.target,
            first_guess=record.revision.first_guess,
            choices=record.choices,
            allowed=record.allowed,
            hearsay=record.hearsay(),
        )

    def _tell_of_oddities(self, study: Study) -> None:
        """Each once, and as soon as it shows, so that the user can stop paying for useless renders."""
        with study.locked() as record:
            found = oddities(record)
        for remark in found:
            if remark not in self._told:
                self._told.add(remark)
                log.warning("%s", remark)

    @contextlib.contextmanager
    def _concluded_on_error(
        self, runner: Runner, folder: Path | None, on_event: Callable[[Event], None]
    ) -> Iterator[None]:
        try:
            yield
        except StudyDeleted:  # Its last results are all that is left of it, so they stay as they are.
            raise
        except BaseException:
            with contextlib.suppress(CalibratorError, OSError):  # The first error is the one to show.
                self._conclude(runner, folder, on_event)
            raise

    def _conclude(self, runner: Runner, folder: Path | None, on_event: Callable[[Event], None]) -> Finished:
        finished = Finished(runner.ending, Summary(runner.study), folder)
        if folder:
            export(finished.summary, folder)
        on_event(finished)
        return finished


def _tell_notes(reading: Report, space: SearchSpace) -> None:
    """The judge mends an open knob by itself."""
    for finding in reading.findings:
        if finding.note in reading.notes and finding.knob not in space.open_knobs:
            log.warning("%s", finding.note)
