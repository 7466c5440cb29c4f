"""From the panel's requests to calibrations. Their files are left where a command in the same folder finds them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from bridge.references import PICTURE_ENDINGS, name_for
from bridge.space import SearchSpace
from bridge.space.knobs import WiringSettings
from bridge.workflow import Export, Workflow
from bridge.workflow.credentials import credentials_in, without_credentials
from bridge.workflow.graph import value_at
from comfy_nodes.common.defaults import DEFAULT_TRIALS
from comfy_nodes.common.files import safe_name, write_whole
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.panel.requests import Canvas, Start, Upload

from ..calibration import Calibration, Settings
from ..calibration.resuming import as_last_run
from ..each import Batch
from ..study.plan import Ending
from ..study.study import StoredStudy
from .shelf import key_of

MORE_TRIALS = 8  # For a study that had ended by itself.
_CUT_SHORT = ("", Ending.STOPPED, Ending.INTERRUPTED, Ending.ERROR)


def exported(canvas: Canvas) -> Export:
    return Export("the workflow", canvas.graph, canvas.document)


def new_work(
    request: Start, references: Sequence[Path], space_file: Path | None, wiring: Mapping[str, object], server: str
) -> Calibration | Batch:
    """In the user's folder."""
    export = exported(request.canvas)
    graph = without_credentials(export.checked_graph())
    workflow_file = Path("workflows", f"{key_of(graph)}.json")
    if not workflow_file.exists():
        write_whole(workflow_file, json.dumps({"prompt": graph}))
    settings = Settings(
        references=references,
        workflow=workflow_file,
        export=export,
        servers=[server],
        prompt=request.prompt.strip() or None,
        match=request.match,
        study=name_for(references),
    )
    space = SearchSpace.load(space_file) if space_file else settings.open_space()
    space = space.with_keys(wiring=WiringSettings.model_validate(wiring))
    return Batch(space, settings) if request.each else Calibration(space, settings)


def keep_the_layout(workflow_file: Path, stored: Workflow) -> None:
    """It can be cleared of credentials only with the server's help, so it is added once the study has stored it."""
    write_whole(workflow_file, json.dumps({"prompt": stored.graph, "workflow": stored.document}))


def resumed_calibration(study: StoredStudy, canvas: Canvas, server: str) -> Calibration:
    """With its own workflow. Only credentials, which are never stored, come from the canvas."""
    with study.locked() as record:
        done, was_cut_short = len(record.scored()), record.stop_reason in _CUT_SHORT
    trials = None if was_cut_short and done < DEFAULT_TRIALS else done + MORE_TRIALS
    space, settings = as_last_run(study, Settings(servers=[server], trials=trials))
    if settings.judge_where != "server":  # ComfyUI must manage the card's memory, so no judge runs beside it.
        settings = replace(settings, judge_where="graph")
    if not settings.export:
        return Calibration(space, replace(settings, servers=[]))
    stored, shown = settings.export.checked_graph(), exported(canvas).checked_graph() if canvas.graph else {}
    for node, name in credentials_in(shown):
        if stored.get(node, {}).get("class_type") == shown[node]["class_type"]:
            stored[node]["inputs"][name] = value_at(shown, (node, name))
    return Calibration(space, replace(settings, export=replace(settings.export, graph=stored)))


def save_reference(request: Upload, folder: Path) -> Path:
    """As it came, with any prompt that is saved in it. Pictures of one name get a folder each."""
    given = PureWindowsPath(request.name)
    open_picture(request.content, name=given.name)
    name = safe_name(given.stem or "reference") + (given.suffix if given.suffix.lower() in PICTURE_ENDINGS else ".png")
    path = Path("references", hashlib.sha256(request.content).hexdigest()[:8], name)
    write_whole(folder / path, request.content)
    return path
