"""The `init` command."""

import json
import os
import re
from pathlib import Path

from bridge.inputs import open_workflow
from bridge.shipped import SHIPPED
from bridge.space.drafting import draft_from_prompt
from bridge.space.loading import shipped_spaces
from bridge.terminal import printable
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.pictures import open_picture

from ..calibration.equipment import open_clients

DEFAULT_PRESET = "portrait"


def write_space(
    file: Path | None, preset: str | None, workflow: Path | None, reference: Path | None, servers: list[str]
) -> None:
    presets = shipped_spaces()
    if preset and (preset := preset.removesuffix(".yaml")) not in presets:
        raise InputError(f"There is no preset {preset}. Choose from {', '.join(presets)}.")
    stem = preset or (workflow.name.partition(".")[0] if workflow else DEFAULT_PRESET)
    file = file or Path(f"{stem}.yaml")
    if reference:
        open_picture(reference)
    if workflow and not preset:
        prompt = open_workflow(workflow, open_clients(servers)[0]).prompt
        if not (body := draft_from_prompt(prompt)):
            raise InputError(f"The prompt in {workflow} has no phrase to vary. Start from a --preset instead.")
    else:
        body = presets[stem].read_text(encoding="utf-8")
    if own := re.search(r"^reference: (.*)\n", body, re.MULTILINE):
        reference, body = reference or SHIPPED / own[1], body.replace(own[0], "")
    body = re.sub(r"^(# yaml-language-server|name):.*\n", "", body, flags=re.MULTILINE)

    head = [
        f"# yaml-language-server: $schema={(SHIPPED / 'space.schema.json').as_uri()}",
        _path_line("reference", reference, file, "look.png", "the picture to match"),
        _path_line("workflow", workflow, file, "workflow.json", "default: workflow_api.json, or the shipped SDXL one"),
    ]
    if "\njudge:" not in body:
        head.append(f"# judge: {{model: {DEFAULT_MODEL}}}  # on a card under 12 GB, use the 2B model")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as opened:
            opened.write("\n".join([*head, "", body]))
    except FileExistsError:
        raise InputError(f"{file} exists and stays as it is. Name another: optimize init other.yaml") from None
    flags = f'--space "{file}"' if " " in str(file) else f"--space {file}"
    flags += "" if reference else " --reference look.png"
    print(printable(f"Wrote {file}. Edit its knobs, then:\n  optimize check {flags}\n  optimize {flags} --trials 20"))


def _path_line(key: str, path: Path | None, file: Path, example: str, meaning: str) -> str:
    if path is None:
        return f"# {key}: {example}  # {meaning}"
    near = path.resolve().is_relative_to(Path.cwd().resolve()) and path.resolve().drive == file.resolve().drive
    spelled = Path(os.path.relpath(path.resolve(), file.resolve().parent)) if near else path.resolve()
    return f"{key}: {json.dumps(spelled.as_posix(), ensure_ascii=False)}"
