"""The `init` command."""

import json
import logging
import re
import threading
from pathlib import Path

from bridge.drafting.document import SCHEMA_LINE, path_from
from bridge.drafting.from_prompt import draft_from_prompt
from bridge.inputs import open_workflow
from bridge.references import References
from bridge.shipped import SHIPPED
from bridge.space import SearchSpace
from bridge.space.loading import shipped_spaces
from bridge.terminal import printable
from comfy_nodes.common.defaults import DEFAULT_MODEL, DEFAULT_SERVER
from comfy_nodes.common.errors import InputError, SpaceError
from comfy_nodes.common.launch import own_command

from ..calibration import Settings
from ..calibration.drafting import Drafter
from ..calibration.equipment import Outfitter, is_down, open_clients

DEFAULT_PRESET = "portrait"

log = logging.getLogger(__name__)


def write_space(
    file: Path | None, preset: str | None, workflow: Path | None, references: list[Path], servers: list[str]
) -> None:
    presets = shipped_spaces()
    if preset and (preset := preset.removesuffix(".yaml")) not in presets:
        raise InputError(f"There is no preset {preset}. Choose from {', '.join(presets)}.")
    stem = preset or (workflow.name.partition(".")[0] if workflow else DEFAULT_PRESET)
    file = file or Path(f"{stem}.yaml")
    if references:
        References.open(references)
    if workflow and not preset:
        prompt = open_workflow(workflow, open_clients(servers)[0]).prompt
        if not (body := draft_from_prompt(prompt)):
            raise InputError(f"The prompt in {workflow} has no phrase to vary. Start from a --preset instead.")
    else:
        body = presets[stem].read_text(encoding="utf-8")
    if own := re.search(r"^reference: (.*)\n", body, re.MULTILINE):
        references, body = references or [SHIPPED / own[1]], body.replace(own[0], "")
    body = re.sub(r"^(# yaml-language-server|name):.*\n", "", body, flags=re.MULTILINE)

    head = [
        SCHEMA_LINE,
        _path_line("reference", references, file, "look.png", "the picture to match"),
        _path_line(
            "workflow",
            [workflow] if workflow else [],
            file,
            "workflow.json",
            "default: workflow_api.json, or the shipped SDXL one",
        ),
    ]
    if "\njudge:" not in body:
        head.append(f"# judge: {{model: {DEFAULT_MODEL}}}  # default: one that you have, or that fits your card")
    _write_new(file, "\n".join([*head, "", body]), "" if references else " --reference look.png")
    try:
        SearchSpace.load(file)
    except SpaceError as error:  # Such as for a word list that the prompt names, whose folder only the user knows.
        log.warning("The space needs an edit before it can run. %s", error)


def write_draft(file: Path | None, settings: Settings) -> None:
    outline = settings.applied_to(settings.open_space())
    file = file or Path(f"{outline.name}.yaml")
    if file.exists():  # Before the judge is loaded.
        raise _exists(file)
    judges_here = not (settings.judge_where or settings.judge_url or settings.servers) and is_down(open_clients([])[0])
    if judges_here and outline.judge.where == "graph":
        log.info("No ComfyUI answers at %s, so the judge runs here.", DEFAULT_SERVER)
    stop = threading.Event()
    drafter = Drafter.of(outline, Outfitter(settings, stop, stop), uses_comfyui=True, judges_here=judges_here)
    _write_new(file, drafter.text(file, file.stem))


def _exists(file: Path) -> InputError:
    return InputError(f"{file} exists and stays as it is. Name another, as in `optimize init other.yaml`.")


def _write_new(file: Path, text: str, more_flags: str = "") -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except FileExistsError:
        raise _exists(file) from None
    flags = f'--space "{file}"' if " " in str(file) else f"--space {file}"
    flags += more_flags
    command = own_command("optimize")
    print(printable(f"Wrote {file}. Edit its knobs, then:\n  {command} check {flags}\n  {command} {flags}"))


def _path_line(key: str, paths: list[Path], file: Path, example: str, meaning: str) -> str:
    if not paths:
        return f"# {key}: {example}  # {meaning}"
    written = [path_from(file, path) for path in paths]
    return f"{key}: {json.dumps(written if len(written) > 1 else written[0], ensure_ascii=False)}"
