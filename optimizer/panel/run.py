"""A calibration or a batch in a thread of its own, and what the panel shows of it."""

import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bridge.server import downloads
from comfy_nodes.common.errors import CalibratorError, InputError, Stopped

from ..calibration import Calibration
from ..calibration.events import Event, Started, TrialFinished
from ..each import AllDone, Batch, BatchEvent, PictureDone
from ..results.overview import PAGE, tally

KEPT_LINES = 40
STOPPING_SECONDS = 5
THREAD_NAME = "calibration"  # The names of a batch's own threads begin so too.

log = logging.getLogger(__name__)


class Run(logging.Handler):
    """It is also the handler of its own thread's log.

    Args:
        turn: Held while it runs, since it works in the user's `folder` as a command would.
        prepare: Makes the calibration or the batch, once the working folder is set.
        on_open: Told the study's name as soon as there is one.
        on_picture: Called as each picture of a batch is done.
        on_change: Called whenever there is something new to show.
    """

    def __init__(
        self,
        folder: Path,
        turn: threading.Lock,
        prepare: Callable[[], Calibration | Batch],
        on_open: Callable[[str], None],
        on_picture: Callable[[], None],
        on_change: Callable[[], None],
    ) -> None:
        super().__init__(logging.INFO)
        self._folder, self._turn, self._on_open = folder, turn, on_open
        self._on_picture, self._on_change = on_picture, on_change
        self.is_over = self._is_stopping = False
        self.error: Exception | None = None
        self.lines: list[str] = []
        self.notes: list[str] = []
        self._activity = "Reading the reference"
        self._done = self._budget = 0
        self._times: list[float] = []
        if not turn.acquire(blocking=False):
            raise InputError("A study is running on this ComfyUI already. Wait for it to end.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            os.chdir(folder)
            self.work = prepare()
        except BaseException:
            turn.release()
            raise
        self._thread = threading.Thread(target=self._work, name=THREAD_NAME, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, *, waits: bool = False) -> None:
        self._is_stopping = True
        self.work.stop()
        if waits:
            self._thread.join(STOPPING_SECONDS)

    def progress(self) -> dict[str, Any]:
        seconds_left = None
        if len(self._times) > 1:
            pace = (self._times[-1] - self._times[0]) / (len(self._times) - 1)
            seconds_left = pace * (self._budget - self._done)
        return {
            "activity": "Stopping" if self._is_stopping else self._activity,
            "done": self._done,
            "budget": self._budget,
            "seconds_left": seconds_left,
            "may_end_sooner": isinstance(self.work, Calibration) and self.work.limits.trials is None,
        }

    def emit(self, record: logging.LogRecord) -> None:
        if not str(record.threadName).startswith(THREAD_NAME):
            return
        if record.name == downloads.__name__:
            self._activity = record.getMessage()
        else:
            kept = self.notes if record.levelno > logging.INFO else self.lines
            kept[:] = [*dict.fromkeys([*kept, record.getMessage()])][-KEPT_LINES:]
        self._on_change()

    def _work(self) -> None:
        logging.getLogger().addHandler(self)
        try:
            if isinstance(self.work, Batch):
                self._activity, self._budget = f"Picture 1 of {len(self.work.sources)}", len(self.work.sources)
                self._times.append(time.monotonic())
                self.work.run(self._take_from_batch)
            else:
                self.work.run(self._take)
        except Stopped:
            pass
        except Exception as error:
            if not isinstance(error, CalibratorError | OSError):
                log.exception("A study of the panel failed.")
            self.error = error
        finally:
            logging.getLogger().removeHandler(self)
            self.is_over = True
            self._turn.release()
            self._on_change()

    def _take(self, event: Event) -> None:
        if isinstance(event, Started):
            self._done, self._budget = len(event.earlier), event.budget
            self._on_open(event.study)
        if isinstance(event, Started | TrialFinished):
            self._done += isinstance(event, TrialFinished)
            self._times.append(time.monotonic())
            self._activity = f"Render {self._done + 1}" if self._done < self._budget else "Saving the results"
        self._on_change()

    def _take_from_batch(self, event: BatchEvent) -> None:
        if isinstance(event, PictureDone):
            self._done += 1
            self._times.append(time.monotonic())
            self._activity = f"Picture {min(self._done + 1, self._budget)} of {self._budget}"
            if event.error:
                self.notes.append(f"{event.row.reference} failed. {event.row.error}")
            self._on_picture()
        elif isinstance(event, AllDone) and event.folder and self._done:
            self.notes.append(f"{tally(event.rows)} The overview is {self._folder / event.folder / PAGE}.")
        self._on_change()
