"""The files that a study leaves in its folder."""

import contextlib
import csv
import io
import json
import logging
from collections.abc import Callable
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from bridge import open_picture, safe_name, write_whole

from ..search.attempts import report_attrs
from .page import render_page
from .summary import Summary

SUMMARY_FILE = "summary.json"

log = logging.getLogger(__name__)


def export(summary: Summary, folder: Path, *, is_current: bool = True) -> Path:
    """Write the files, and return where. The study run last has `folder` itself; the others are under `earlier`."""
    makers: dict[str, Callable[[], str | bytes | None]] = {
        "best.png": lambda: _best_picture(summary),
        "best_prompt.txt": lambda: f"{summary.best.candidate.prompt}\n" if summary.best else None,
        "best_workflow.json": lambda: _best_workflow(summary),
        "trials.csv": lambda: _trials_csv(summary),
        "report.html": lambda: render_page(summary, folder),
        SUMMARY_FILE: lambda: json.dumps(summary.to_dict(), indent=2),
    }
    target = folder if is_current else _earlier(folder, summary.study.name)
    if is_current and (owner := _owner(folder)) not in (None, summary.study.name):
        _earlier(folder, str(owner)).mkdir(parents=True, exist_ok=True)
        for name in makers:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                (folder / name).replace(_earlier(folder, str(owner)) / name)
    for name, make in makers.items():
        try:
            if content := make():
                write_whole(target / name, content)
        except PermissionError:  # Windows locks a file that a spreadsheet has open.
            log.warning("%s is in use and stays as it was. Close it and run `optimize report`.", target / name)
    return target


def _earlier(folder: Path, study: str) -> Path:
    return folder / "earlier" / safe_name(study)


def _owner(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / SUMMARY_FILE).read_bytes())["study"])
    except (OSError, ValueError, KeyError):
        return None


def _best_workflow(summary: Summary) -> str | None:
    if not (summary.best and (workflow := summary.study.workflow)):
        return None
    return json.dumps(workflow.to_keep(summary.study.space.request(summary.best.candidate)), indent=2)


def _best_picture(summary: Summary) -> bytes | None:
    """With the workflow where ComfyUI looks for one, in place of the graph that the trial ran."""
    if not (summary.best and (picture := summary.study.store.picture(summary.best.picture_id))):
        return None
    info, buffer = PngInfo(), io.BytesIO()
    if workflow := _best_workflow(summary):
        info.add_text("prompt", workflow)
    open_picture(picture).save(buffer, "PNG", pnginfo=info, compress_level=3)
    return buffer.getvalue()


def _trials_csv(summary: Summary) -> bytes:
    params = list(summary.study.space.params)
    scores = [f"{kind}_{axis}" for kind in ("score", "diff") for axis in summary.axes]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, ["trial", "score", "stage", "prompt", "negative", "seed", *params, *scores, "picture"]))
    for attempt in summary.attempts:
        assert attempt.report
        candidate, attrs = attempt.candidate, report_attrs(attempt.report)
        row = [attempt.number, attempt.score, attempt.stage, candidate.prompt, candidate.negative, candidate.seed]
        writer.writerow(
            map(_inert, [*row, *map(candidate.params.get, params), *map(attrs.get, scores), attempt.picture_id])
        )
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
