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

from bridge.drafting.draft import draft_knobs
from bridge.drafting.viewing import View
from bridge.inputs import open_reference, open_workflow
from bridge.judges import open_judge
from bridge.renderers import ComfyRenderer, Render
from bridge.request import Request
from bridge.server.client import Client
from bridge.server.waiting import Waiting
from bridge.space import SearchSpace
from bridge.space.checks import prompt_problem
from bridge.space.knobs import Where
from bridge.space.wildcard_syntax import find_wildcard_syntax
from bridge.terminal import as_command, only_one, say
from bridge.workflow import Overrides, Workflow
from bridge.workflow.remarks import warnings_for
from bridge.workflow.workflow import judge_inputs
from comfy_nodes.common.defaults import DEFAULT_SERVER, MAX_SEED, OUTAGE_SECONDS, RENDER_TIMEOUT_SECONDS
from comfy_nodes.common.errors import InputError, PassingFailure
from comfy_nodes.common.files import write_or_beside
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.common.rubric import DEFAULT_AXES, Rubric
from comfy_nodes.judge.judge import assess, assess_references

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def run(
    workflow: Annotated[
        list[Path] | None, Option(help="API or editor JSON, or a PNG or WebP that ComfyUI saved.")
    ] = None,
    prompt: Annotated[str | None, Option(help="What to draw.")] = None,
    space: Annotated[
        list[Path] | None, Option(help="A space file: its axes, and the defaults of the other flags.")
    ] = None,
    negative: Annotated[str | None, Option(help="Default: the workflow's own.")] = None,
    seed: Annotated[int | None, Option(min=0, max=MAX_SEED, help="Default: the workflow's own.")] = None,
    reference: Annotated[
        list[Path] | None, Option(help="The picture to match. Default: the workflow's LoadImage.")
    ] = None,
    server: Annotated[str, Option(help="host:port or a URL.")] = DEFAULT_SERVER,
    run_tag: Annotated[str | None, Option(help="Names this run's report. Default: a random tag.")] = None,
    analysis_dir: Annotated[Path | None, Option(help="Save the report and the picture in this folder.")] = None,
    axes: Annotated[str | None, Option(help="What to compare, such as 'pose, lighting'. Default: drafted.")] = None,
    model: Annotated[str | None, Option(help="The judge: a Hugging Face id, a folder or a served name.")] = None,
    local_judge: Annotated[bool, Option("--local-judge", help="The same as --judge-where local.")] = False,
    judge_where: Annotated[Where | None, Option(help="Judge in ComfyUI, in this process, or at --judge-url.")] = None,
    judge_url: Annotated[str | None, Option(metavar="URL", help="A llama.cpp, vLLM or Ollama server.")] = None,
    checkpoint: Annotated[str | None, Option(help="Replace the workflow's checkpoint.")] = None,
    wire: Annotated[list[str] | None, Option(help="Override a point, such as positive=6.text. Repeatable.")] = None,
    render_timeout: Annotated[float, Option(min=0, help="Seconds that the render may run.")] = RENDER_TIMEOUT_SECONDS,
    inspect: Annotated[bool, Option("--inspect", help="Print where the workflow is wired; render nothing.")] = False,
) -> None:
    """Render one prompt in ComfyUI, have it judged, and print the report as JSON."""
    space_path = only_one("--space", space)
    if space_path and axes:
        raise InputError("--space and --axes both say what to compare. Give one of them.")
    given = SearchSpace.load(space_path) if space_path else SearchSpace.from_dict({"open": True})
    if local_judge and judge_where not in (None, "local"):
        raise InputError("--local-judge and --judge-where both say where the judge runs. Give one of them.")
    given = given.with_keys(judge=given.judge.overridden(model, "local" if local_judge else judge_where, judge_url))
    reference_path = only_one("--reference", reference or given.references)
    client = Client(server, Waiting(render_timeout, outage=OUTAGE_SECONDS))
    overrides = _overrides(wire) if wire else Overrides(**given.wiring.model_dump())
    workflow_path = only_one("--workflow", workflow) or given.workflow
    flow = open_workflow(workflow_path, client, overrides, checkpoint, to_render=not inspect)
    if inspect:
        _inspect(flow, client)
        return
    if prompt is None:
        raise InputError("Give --prompt, or --inspect to see the wiring.")
    if syntax := find_wildcard_syntax(prompt) or find_wildcard_syntax(negative or ""):
        raise InputError(f"ComfyUI's server would read {syntax} letter for letter. Send one of its choices.")
    if space_path and (problem := prompt_problem(given, prompt)):
        raise InputError(f"--prompt: {problem}")
    for warning in warnings_for(flow, prompt, has_negative=bool(negative)):
        say(f"Note: {warning}")
    if analysis_dir:
        analysis_dir.mkdir(parents=True, exist_ok=True)

    axes = axes or (None if space_path else _typed_axes(flow))
    pictures = [open_reference(reference_path, flow, client)]
    goal = Goal(pictures, Rubric.parse(axes) if axes else given.rubric)
    judge = open_judge(given.judge, flow.graph, None if given.judges_locally else client)
    if judge.remark:
        say(f"The judge is {judge.model}. {judge.remark}")
    client.version()  # A server that is down from the start is an error at once.
    if not (axes or given.knobs):
        given = given.with_keys(dialect=given.dialect or "phrases")
        goal = Goal(pictures, given.with_growth(draft_knobs(given, [View(judge, goal.references[0])]).knobs).rubric)
    if given.judges_locally:  # A judge that does not work should cost no render.
        assess_references(judge, goal)

    if space_path:
        negative = given.request(given.as_given(prompt)).negative if negative is None else negative
        seed = given.seed if seed is None else seed
    request = Request(prompt, negative, seed, run_tag=run_tag or uuid.uuid4().hex[:8])
    render = _render(ComfyRenderer(client, flow, goal, judge), request)
    report = render.report or assess(judge, goal, [*map(open_picture, render.pictures)], prompt)
    report.run_tag = request.run_tag
    extras = {"_prompt_id": render.prompt_id}
    if analysis_dir:
        path = report.write(analysis_dir.resolve())
        picture = write_or_beside(path.with_suffix(".png"), render.pictures[report.batch_index])
        extras |= {"_report_path": str(path), "_image_path": str(picture)}
    print(json.dumps(report.to_dict() | extras))


def _inspect(workflow: Workflow, client: Client) -> None:
    if not workflow.definitions.object_info:
        say(f"Note: {client.name} does not answer, so the wiring goes by names alone. A run may know better.")
    for note in workflow.notes:
        say(f"Note: {note}")
    print(json.dumps(asdict(workflow.wiring) | {"prompt": workflow.prompt, "graph": workflow.to_show()}))


def _typed_axes(workflow: Workflow) -> str | None:
    """Those on the workflow's judge node, unless they are only its defaults."""
    axes = judge_inputs(workflow.graph).get("axes", "").strip()
    return None if axes in ("", DEFAULT_AXES) else str(axes)


def _render(renderer: ComfyRenderer, request: Request) -> Render:
    try:
        return renderer.start(request, str(uuid.uuid4())).wait()
    except PassingFailure as error:
        say(f"Note: {error} Trying once more.")
        return renderer.start(request, str(uuid.uuid4())).wait()


def _overrides(pairs: list[str]) -> Overrides:
    given: dict[str, list[str]] = {}
    for pair in pairs:
        key, _, address = pair.partition("=")
        if key not in ("positive", "negative", "seed", "image") or not address:
            raise InputError(f"--wire {pair}: write positive=, negative= or seed= and node.input, or image=node.")
        given.setdefault(key, []).append(address)
    image = given["image"][-1] if "image" in given else None
    return Overrides(given.get("positive"), given.get("negative"), given.get("seed"), image)


def main() -> None:
    with as_command():
        app()


if __name__ == "__main__":
    main()
