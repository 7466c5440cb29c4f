"""The `agent-bridge` command: one prompt in, one report out."""

import json
import sys
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

if not __package__:  # Run as a script, the path starts at this folder and not at the project's.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

import bridge
from bridge.server.faults import PassingFailure
from bridge.terminal import as_command, say
from bridge.workflow.widgets import VARIANTS

OUTAGE_SECONDS = 60

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def run(
    workflow: Annotated[Path | None, Option(help="API or editor JSON, or a PNG or WebP that ComfyUI saved.")] = None,
    prompt: Annotated[str | None, Option(help="What to draw.")] = None,
    negative: Annotated[str | None, Option(help="Default: the workflow's own.")] = None,
    seed: Annotated[int | None, Option(min=0, max=bridge.MAX_SEED, help="Default: the workflow's own.")] = None,
    reference: Annotated[Path | None, Option(help="The picture to match. Default: the workflow's LoadImage.")] = None,
    server: Annotated[str, Option(help="host:port or a URL.")] = bridge.DEFAULT_SERVER,
    run_tag: Annotated[str | None, Option(help="Names this run's report. Default: a random tag.")] = None,
    analysis_dir: Annotated[Path | None, Option(help="Save the report and the picture in this folder.")] = None,
    axes: Annotated[str | None, Option(help="What to compare, such as 'pose, lighting'.")] = None,
    model: Annotated[str | None, Option(help="The judge model: a Hugging Face id or a folder.")] = None,
    local_judge: Annotated[bool, Option("--local-judge", help="Judge here, for a server without the pack.")] = False,
    checkpoint: Annotated[str | None, Option(help="Replace the workflow's checkpoint.")] = None,
    wire: Annotated[list[str] | None, Option(help="Override a point, such as positive=6.text. Repeatable.")] = None,
    render_timeout: Annotated[
        float, Option(min=0, help="Seconds that the render may run.")
    ] = bridge.Waiting.render_timeout,
    inspect: Annotated[bool, Option("--inspect", help="Print where the workflow is wired; render nothing.")] = False,
) -> None:
    """Render one prompt in ComfyUI, have it judged, and print the report as JSON."""
    client = bridge.Client(server)
    flow = bridge.open_workflow(workflow, client, _overrides(wire or []), checkpoint)
    if inspect:
        print(json.dumps(asdict(flow.wiring)))
        return
    if prompt is None:
        raise bridge.InputError("Give --prompt, or --inspect to see the wiring.")
    if choice := VARIANTS.search(f"{prompt} {negative}"):
        raise bridge.InputError(f"ComfyUI's server would read {choice[0]} letter for letter. Send one of its choices.")
    for warning in flow.warnings(prompt, has_negative=bool(negative)):
        say(f"Note: {warning}")
    if analysis_dir:
        analysis_dir.mkdir(parents=True, exist_ok=True)

    rubric = bridge.Rubric.parse(axes) if axes else None
    brief = bridge.Brief(bridge.open_reference(reference, flow, client), rubric, model)
    waiting = bridge.Waiting(render_timeout, outage=OUTAGE_SECONDS)
    renderer = bridge.ComfyRenderer(client, flow, brief, bridge.LocalJudge(brief) if local_judge else None, waiting)
    client.version()  # A server that is down from the start is an error at once.
    if local_judge:
        renderer.score(None)
    request = bridge.Request(prompt, negative, seed, run_tag=run_tag or uuid.uuid4().hex[:8])
    try:
        outcome = renderer.start(request, str(uuid.uuid4())).wait()
    except PassingFailure as error:
        say(f"Note: {error} Trying once more.")
        outcome = renderer.start(request, str(uuid.uuid4())).wait()

    report = outcome.report.model_copy(update={"run_tag": request.run_tag})
    extras = {"_prompt_id": outcome.prompt_id}
    if analysis_dir and outcome.picture:
        path = report.write(analysis_dir.resolve())
        bridge.write_whole(path.with_suffix(".png"), outcome.picture)
        extras |= {"_report_path": str(path), "_image_path": str(path.with_suffix(".png"))}
    print(json.dumps(report.to_dict() | extras))


def _overrides(pairs: list[str]) -> bridge.Overrides:
    given: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, address = pair.partition("=")
        if key not in ("positive", "negative", "seed", "image") or not address:
            raise bridge.InputError(
                f"--wire {pair}: write positive=, negative= or seed= and node.input, or image=node."
            )
        given.setdefault(key, []).append(address)
    return bridge.Overrides(
        given.get("positive"), given.get("negative"), given.get("seed"), given.get("image", [None])[-1]
    )


def main() -> None:
    with as_command():
        app()


if __name__ == "__main__":
    main()
