"""The files that a study leaves in its folder."""

import csv
import io
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from PIL.PngImagePlugin import PngInfo

from comfy_nodes.common.files import write_whole

from ..study.trial_attrs import DIFF, SCORE, report_attrs
from .page import render_page
from .summary import Summary

BEST_PICTURE, SUMMARY_FILE = "best.png", "summary.json"

log = logging.getLogger(__name__)


def export(summary: Summary, folder: Path) -> None:
    graph, document = _best_workflow(summary)
    files = {
        BEST_PICTURE: _best_picture(summary, {"prompt": graph, "workflow": document}),
        "best_prompt.txt": f"{summary.best.candidate.prompt}\n" if summary.best else None,
        "reusable_prompt.txt": summary.reusable_prompt and f"{summary.reusable_prompt}\n",
        "best_workflow.json": graph,
        "best_workflow.editor.json": document,
        "trials.csv": _trials_csv(summary),
        "report.html": render_page(summary, folder),
        SUMMARY_FILE: json.dumps(summary.to_dict(), indent=2),
    }
    if not files[BEST_PICTURE] and _has_the_same_winner(summary, folder):
        del files[BEST_PICTURE]  # The stored picture is lost, so the file is its only copy.
    write_files(folder, files, "Close it and run `optimize report`.")


def write_files(folder: Path, files: Mapping[str, str | bytes | None], remedy: str) -> None:
    """A file without content is removed. `remedy` is for one that another program holds."""
    for name, content in files.items():
        try:
            if content:
                write_whole(folder / name, content)
            else:  # It would be another trial's.
                (folder / name).unlink(missing_ok=True)
        except PermissionError:  # Windows locks a file that a spreadsheet has open.
            log.warning("%s is in use and stays as it was. %s", folder / name, remedy)


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel garbles accents.


def _has_the_same_winner(summary: Summary, folder: Path) -> bool:
    try:
        earlier = json.loads((folder / SUMMARY_FILE).read_bytes())["best"]
    except (OSError, ValueError, KeyError):
        return False
    best = summary.best
    return bool(best and earlier and (earlier["trial"], earlier["prompt"]) == (best.number, best.candidate.prompt))


def _best_workflow(summary: Summary) -> tuple[str | None, str | None]:
    """As an API graph, and for the editor."""
    if not (summary.best and summary.workflow):
        return None, None
    request = summary.space.request(summary.best.candidate)
    document = summary.workflow.for_the_editor(request)
    return json.dumps(summary.workflow.to_keep(request), indent=2), json.dumps(document) if document else None


def _best_picture(summary: Summary, texts: dict[str, str | None]) -> bytes | None:
    """With the workflow where ComfyUI looks for one."""
    if summary.best_picture is None:
        return None
    info, buffer = PngInfo(), io.BytesIO()
    for key, text in texts.items():
        if text:
            info.add_text(key, text)
    summary.best_picture.save(buffer, "PNG", pnginfo=info, compress_level=3)
    return buffer.getvalue()


def _trials_csv(summary: Summary) -> bytes:
    params = list(summary.space.params)
    by_axis = [f"{prefix}{axis}" for prefix in (SCORE, DIFF) for axis in summary.axes]
    rows: list[Sequence[object]] = [
        ["trial", "score", "stage", "prompt", "negative", "seed", *params, *by_axis, "picture"]
    ]
    for trial in summary.trials:
        assert trial.report
        candidate, attrs = trial.candidate, report_attrs(trial.report)
        row = [trial.number, trial.score, trial.stage, candidate.prompt, candidate.negative, candidate.seed]
        row += [*map(candidate.params.get, params), *map(attrs.get, by_axis), trial.picture_id]
        rows.append(row)
    return as_csv(rows)


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
