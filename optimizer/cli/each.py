"""Progress and results of `--each`: a line for each picture, or JSON for scripts."""

import contextlib
import json
import logging
from collections.abc import Iterator

from bridge.terminal import FAILED, messages, printable, say

from ..calibration import TrialFinished
from ..each import AllDone, Batch, BatchEvent, InStudy, PictureDone
from ..each.batch import current_picture
from ..results.overview import PAGE, tally
from ..results.summary import describe
from .display import print_summary

_ABOUT_ONE_STUDY = ("optimizer.study", "optimizer.calibration.calibration")


def run_batch(batch: Batch, *, as_json: bool) -> None:
    def show(event: BatchEvent) -> None:
        if as_json:
            _print_json(event)
        elif isinstance(event, PictureDone):
            row, count = event.row, f"{batch.done:>{len(str(len(batch.sources)))}}/{len(batch.sources)}"
            outcome = f"failed. {row.error}" if row.error else f"{row.score or 0:.2f}  {' '.join(row.prompt.split())}"
            print(printable(f"{count}  {row.reference}  {outcome}"), flush=True)
        elif isinstance(event, AllDone) and event.folder:
            print(printable(f"\n{tally(event.rows)}\nOverview: {event.folder / PAGE}"), flush=True)

    say(f"A study for each of {len(batch.sources):,} pictures.")
    with _each_message_once():
        ended = batch.run(show)
    if any(row.error for row in ended.rows):
        raise SystemExit(FAILED)


def _print_json(event: BatchEvent) -> None:
    match event:
        case InStudy(name, TrialFinished(trial)):
            print(json.dumps({"event": "trial", "study": name, **describe(trial)}), flush=True)
        case PictureDone(finished=finished) if finished and finished.folder:
            print_summary(finished.summary, finished.folder, as_json=True)
        case PictureDone(row=row):
            print(json.dumps({"event": "failed", "reference": row.reference, "error": row.error}), flush=True)
        case AllDone(rows, folder):
            counts = {"pictures": len(rows), "failed": sum(bool(row.error) for row in rows)}
            print(json.dumps({"event": "overview", "folder": str(folder), **counts}), flush=True)


@contextlib.contextmanager
def _each_message_once() -> Iterator[None]:
    """Every study says the same of the workflow and the judge. What one says of itself gets its picture's name."""
    told: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        message, picture = record.getMessage(), current_picture.get()
        if picture and record.levelno > logging.INFO and record.name.startswith(_ABOUT_ONE_STUDY):
            record.msg, record.args = (message := f"{picture}: {message}"), ()
        if message in told:
            return False
        told.add(message)
        return True

    messages.addFilter(is_new)
    try:
        yield
    finally:
        messages.removeFilter(is_new)
