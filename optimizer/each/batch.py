"""One run of a batch, from its pictures to their studies and an overview."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path

from bridge.references import Source, once_each, pictures_in
from bridge.renderers import Draw
from bridge.space import SearchSpace
from comfy_nodes.common.defaults import DEFAULT_SERVER
from comfy_nodes.common.errors import (
    CalibratorError,
    InputError,
    PictureError,
    ServerDown,
    SetupError,
    Stopped,
    WorkflowError,
)

from ..calibration import Calibration, Event, Finished, Series, Settings
from ..results.overview import Overview, Row
from ..study.plan import Ending
from .lanes import Lanes, Servers, lanes_for, name_of
from .roster import Entry, Progress, Roster, overview_folder

ALIKE_FAILURES = 3  # So many new pictures in a row that fail in the same words show that the fault is not theirs.
OUTAGES_OF_A_PICTURE = 3  # By then, it may be this picture's renders that bring the server down.
OVERVIEW_SECONDS = 10  # How often the overview is written while the batch runs.

_CUT_SHORT = (Ending.STOPPED, Ending.TIMEOUT)

current_picture = ContextVar("current_picture", default="")
"""The name of the one that this thread works on, for whoever shows the log."""


@dataclass(frozen=True)
class InStudy:
    name: str
    event: Event


@dataclass(frozen=True)
class PictureDone:
    """A picture's study has ended, or failed with `error`."""

    source: Source
    row: Row
    calibration: Calibration | None
    finished: Finished | None
    error: Exception | None


@dataclass(frozen=True)
class AllDone:
    """The last event, also after an error or Ctrl-C."""

    rows: list[Row]
    folder: Path | None


BatchEvent = InStudy | PictureDone | AllDone


class Batch:
    """`run` it once. `stop` may be called meanwhile, from any thread.

    Args:
        space: What to vary, for every picture. If it has no knobs, each picture gets a draft of its own.
        settings: As for one study. `study` names the overview, and `timeout` is for the whole batch.
        render: Draws the pictures, in place of the space's renderer.
    """

    def __init__(self, space: SearchSpace, settings: Settings, *, render: Draw | None = None) -> None:
        self.space, self.settings, self._render = space, settings, render
        self._given = settings.references or space.references
        if not self._given:
            raise InputError("--each needs pictures. Give their folder with --reference.")
        self.listed = pictures_in(self._given)
        self.sources = once_each(self.listed)
        self._applied, self.limits = settings.applied_to(space), settings.limits(space)
        self.done = 0
        self.running: dict[str, Calibration] = {}
        self._series, self._lock = Series(), threading.RLock()
        self._started = self._written = time.monotonic()
        self._failures: list[str] = []
        self._outages: Counter[tuple[str, Servers]] = Counter()

    def run(self, on_event: Callable[[BatchEvent], None] = lambda event: None) -> AllDone:
        """`on_event` is called by one thread at a time."""
        folder = overview_folder(self._given, self.settings.study) if self.settings.uses_folder else None
        self._roster, self._on_event = Roster(self.sources, folder), on_event
        self._sources = {entry.row.name: one for entry, one in zip(self._roster.entries, self.sources, strict=True)}
        self._overview = Overview(folder) if folder else None
        try:
            Lanes(self._lanes(), self._roster.entries, self._see_to, self._series.stop).run(self.stop)
        finally:
            ended = AllDone(self._write_overview(), folder)
            self._tell(ended)
        return ended

    def stop(self) -> None:
        with self._lock:
            self._series.stop.set()
            for calibration in self.running.values():
                calibration.stop()

    def _lanes(self) -> list[Servers]:
        if self._render or self.space.renderer != "comfyui":
            return [tuple(self.settings.servers)]
        servers = {name_of((server,)): server for server in self.settings.servers or [DEFAULT_SERVER]}
        return lanes_for(list(servers.values()), len(self.sources))

    def _see_to(self, entry: Entry, servers: Servers) -> None:
        source, had_failed = self._sources[entry.row.name], entry.progress == Progress.FAILED
        calibration = finished = None
        failure: Exception | None = None
        current_picture.set(entry.row.reference)
        try:
            calibration = self._begin(entry, source, servers)
            finished = calibration.run(lambda event: self._tell(InStudy(entry.row.name, event)))
        except (Stopped, SetupError, WorkflowError):  # None of these is the picture's fault.
            raise
        except ServerDown as error:
            self._outages[entry.row.name, servers] += 1
            if self._outages[entry.row.name, servers] < OUTAGES_OF_A_PICTURE:
                raise
            failure = error
        except Exception as error:
            if not (isinstance(error, CalibratorError | OSError) or self._render):
                raise
            failure = error
        finally:
            with self._lock:
                self.running.pop(entry.row.name, None)
        self._conclude(entry, finished, failure)
        if entry.progress != Progress.BEGUN:
            with self._lock:
                self.done += 1
                self._tell(PictureDone(source, entry.row, calibration, finished, failure))
        if not (had_failed or isinstance(failure, PictureError)):
            self._stop_if_all_fail(failure)

    def _begin(self, entry: Entry, source: Source, servers: Servers) -> Calibration:
        timeout = self.limits.timeout and self.limits.timeout - (time.monotonic() - self._started)
        if timeout is not None and timeout <= 0:
            raise Stopped("The time is up.")
        settings = replace(self.settings, references=[source], study=entry.row.name, servers=servers, timeout=timeout)
        calibration = Calibration(self.space, settings, render=self._render, series=self._series)
        entry.progress, entry.server = Progress.BEGUN, name_of(servers)
        self._roster.save(entry)
        with self._lock:
            if self._series.stop.is_set():
                raise Stopped("The run was stopped.")
            self.running[entry.row.name] = calibration
        return calibration

    def _conclude(self, entry: Entry, finished: Finished | None, failure: Exception | None) -> None:
        if finished:
            entry.row = entry.row.with_results(finished.summary, finished.folder)
            entry.progress = Progress.BEGUN if finished.ending in _CUT_SHORT else Progress.FINISHED
            if self._overview:
                self._overview.add(entry.row, finished.summary)
        else:
            entry.row, entry.progress = entry.row.with_error(str(failure) or repr(failure)), Progress.FAILED
        self._roster.save(entry)
        if time.monotonic() - self._written > OVERVIEW_SECONDS or not self.done:
            self._write_overview()

    def _stop_if_all_fail(self, failure: Exception | None) -> None:
        with self._lock:
            self._failures = [*self._failures, repr(failure)][-ALIKE_FAILURES:] if failure else []
            if failure and self._failures == [repr(failure)] * ALIKE_FAILURES:
                raise failure

    def _write_overview(self) -> list[Row]:
        with self._lock:
            rows, self._written = [entry.row for entry in self._roster.entries], time.monotonic()
            if self._overview:
                self._overview.write(rows)
        return rows

    def _tell(self, event: BatchEvent) -> None:
        with self._lock:
            self._on_event(event)
