"""The commands and their flags. Each imports its work when it runs, so that `--help` answers at once."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from bridge.terminal import as_command, only_one
from comfy_nodes.common.defaults import DEFAULT_SERVER, MAX_SEED, RENDER_TIMEOUT_SECONDS
from comfy_nodes.common.launch import own_command

if TYPE_CHECKING:
    from bridge.space import SearchSpace

    from ..calibration import Settings

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

# A flag that takes one file is read as a list, so that a second is refused and not dropped: see `only_one`.
Files = list[Path] | None
Space = Annotated[Files, Option("--space", help="A space file, or a shipped one such as demo.yaml.")]
Reference = Annotated[
    Files, Option(help="The picture to match. Repeat it, or name a folder, to match what several share.")
]
Workflow = Annotated[Files, Option(help="API or editor JSON, or a PNG or WebP that ComfyUI saved.")]
Servers = Annotated[
    list[str] | None, Option(help=f"ComfyUI's address; repeat it for more GPUs. Default: {DEFAULT_SERVER}.")
]
Checkpoint = Annotated[str | None, Option(help="Replace the workflow's checkpoint.")]
Judge = Annotated[
    str | None, Option(metavar="MODEL", help="The judge model: a Hugging Face id, a folder or a served name.")
]
JudgeWhere = Annotated[
    Literal["graph", "local", "server"] | None, Option(help="Judge in ComfyUI, in this process, or at --judge-url.")
]
JudgeUrl = Annotated[str | None, Option(metavar="URL", help="A llama.cpp, vLLM or Ollama server to judge with.")]
Match = Annotated[Literal["all", "style", "subject"] | None, Option(help="What the reference is meant for.")]
Prompt = Annotated[
    str | None,
    Option(help="Your own prompt, rendered first. With --match style or subject, what the reference does not decide."),
]
Study = Annotated[str | None, Option(help="The study's name. Default: the space's.")]
Storage = Annotated[str | None, Option(help="A sqlite:/// or postgresql:// URL. Default: studies/<name>/study.db.")]
ArtifactDir = Annotated[Path | None, Option(help="The folder of pictures. Default: studies/<name>/artifacts.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]


@app.callback(invoke_without_command=True, no_args_is_help=True)
def run(
    context: typer.Context,
    space: Space = None,
    trials: Annotated[
        int | None,
        Option(help="Finished trials to end with, earlier runs included. Default: until nothing more is gained."),
    ] = None,
    reference: Reference = None,
    each: Annotated[bool, Option("--each", help="Run a study for every reference, and write an overview.")] = False,
    workflow: Workflow = None,
    prompt: Prompt = None,
    server: Servers = None,
    checkpoint: Checkpoint = None,
    judge: Judge = None,
    judge_where: JudgeWhere = None,
    judge_url: JudgeUrl = None,
    match: Match = None,
    seed: Annotated[int | None, Option(min=0, max=MAX_SEED, metavar="N", help="The render seed.")] = None,
    search_seed: Annotated[int, Option(help="The search's own seed.")] = 0,
    target: Annotated[float | None, Option(help="Stop searching at this score, such as 0.85.")] = None,
    patience: Annotated[int | None, Option(help="Stop searching after this many trials without gain.")] = None,
    timeout: Annotated[float | None, Option(help="Start no render after this many seconds.")] = None,
    render_timeout: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long one render may run.")
    ] = RENDER_TIMEOUT_SECONDS,
    sampler: Annotated[Literal["guided", "tpe", "gp", "random", "greedy"], Option(help="How to search.")] = "guided",
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    fresh: Annotated[bool, Option("--fresh", help="Share no renders with other studies.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the prompt that makes a ComfyUI workflow draw a picture like your reference.

    With no command, this runs a study, or resumes it. Without --space, the judge drafts one from --reference.
    --study alone goes on with that study, from what it has stored.
    """
    if context.invoked_subcommand:
        if any(context.params[flag.name] not in (flag.default, ()) for flag in context.command.params if flag.name):
            context.fail(f"Put the flags after `{context.invoked_subcommand}`.")
        return

    from ..calibration import Calibration, Settings
    from .display import Display

    settings = Settings(
        references=reference or (),
        workflow=only_one("--workflow", workflow),
        servers=server or (),
        checkpoint=checkpoint,
        judge=judge,
        judge_where=judge_where,
        judge_url=judge_url,
        match=match,
        prompt=prompt,
        seed=seed,
        render_timeout=render_timeout,
        trials=trials,
        target=target,
        patience=patience,
        timeout=timeout,
        sampler=sampler,
        search_seed=search_seed,
        study=study,
        storage=storage,
        artifact_dir=artifact_dir,
        fresh=fresh,
    )
    if each:
        from ..each import Batch
        from .each import run_batch

        run_batch(Batch(_space_or_draft(context, space, settings), settings), as_json=as_json)
        return
    if study and not (space or reference):
        from ..calibration.finding import find_study
        from ..calibration.resuming import as_last_run

        with find_study(None, study, storage, artifact_dir) as found:
            calibration = Calibration(*as_last_run(found.study, settings))
    else:
        calibration = Calibration(_space_or_draft(context, space, settings), settings)
    with contextlib.closing(Display(as_json=as_json)) as display:
        calibration.run(display.show)


@app.command()
def init(
    context: typer.Context,
    file: Annotated[
        Path | None, Argument(help="The file to write. Default: named after the preset, reference or workflow.")
    ] = None,
    space: Annotated[Path | None, Option(hidden=True)] = None,
    preset: Annotated[
        str | None, Option(help="portrait (default), product, landscape, anime, lingerie or demo.")
    ] = None,
    workflow: Annotated[Files, Option(help="Given alone, its prompt's phrases become the knobs.")] = None,
    reference: Annotated[Files, Option(help="Without a preset, the judge drafts the knobs from it.")] = None,
    prompt: Prompt = None,
    server: Servers = None,
    judge: Judge = None,
    judge_where: JudgeWhere = None,
    judge_url: JudgeUrl = None,
    match: Match = None,
) -> None:
    """Write a first space file, and render nothing."""
    from ..calibration import Settings
    from .init import write_draft, write_space

    pictures, flow = reference or [], only_one("--workflow", workflow)
    if pictures and not preset:
        settings = Settings(
            references=pictures,
            workflow=flow,
            prompt=prompt,
            servers=server or (),
            judge=judge,
            judge_where=judge_where,
            judge_url=judge_url,
            match=match,
        )
        write_draft(file or space, settings)
    elif prompt or judge or judge_where or judge_url or match:
        context.fail("--prompt, --judge and --match are for a draft. Give --reference, and no --preset.")
    else:
        write_space(file or space, preset, flow, pictures, server or [])


@app.command()
def check(
    context: typer.Context,
    space: Space = None,
    reference: Reference = None,
    workflow: Workflow = None,
    server: Servers = None,
    checkpoint: Checkpoint = None,
    judge: Judge = None,
    judge_where: JudgeWhere = None,
    judge_url: JudgeUrl = None,
    match: Match = None,
) -> None:
    """Validate everything, and render nothing."""

    from ..calibration import Calibration, Settings
    from .check import check_all

    settings = Settings(
        references=reference or (),
        workflow=only_one("--workflow", workflow),
        servers=server or (),
        checkpoint=checkpoint,
        judge=judge,
        judge_where=judge_where,
        judge_url=judge_url,
        match=match,
    )
    check_all(Calibration(_space_or_draft(context, space, settings), settings))


@app.command("judge")
def judge_files(
    context: typer.Context,
    pictures: Annotated[list[Path], Argument(help="The pictures to score.")],
    space: Space = None,
    reference: Reference = None,
    judge: Judge = None,
    judge_where: JudgeWhere = None,
    judge_url: JudgeUrl = None,
    match: Match = None,
    as_json: AsJson = False,
) -> None:
    """Score and rank pictures that you already have."""
    from bridge.space import SearchSpace

    from ..calibration import Settings
    from .judge import judge_pictures

    settings = Settings(judge=judge, judge_where=judge_where, judge_url=judge_url, match=match)
    loaded = settings.applied_to(SearchSpace.load(_needed(context, space)))
    judge_pictures(loaded, reference or [], pictures, as_json=as_json)


@app.command()
def report(
    space: Space = None,
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a study's report.html and its other files again."""
    from ..calibration.finding import find_study
    from .display import print_summary

    with find_study(only_one("--space", space), study, storage, artifact_dir) as found:
        print_summary(*found.write_results(), as_json=as_json)


@app.command()
def pick(
    trial: Annotated[int, Argument(help="The trial's number, as the report shows it.")],
    space: Space = None,
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a trial the winner from now on, whatever its score."""
    from ..calibration.finding import find_study
    from .display import print_summary

    with find_study(only_one("--space", space), study, storage, artifact_dir) as found:
        found.study.pick(trial)
        print_summary(*found.write_results(), as_json=as_json)


@app.command()
def dashboard(
    space: Space = None,
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    browser: Annotated[bool, Option(help="Open it in the browser.")] = True,
) -> None:
    """Show a study in optuna-dashboard."""
    from ..calibration.finding import find_study
    from .dashboard import serve_dashboard

    with find_study(only_one("--space", space), study, storage, artifact_dir) as found:
        serve_dashboard(found, port, browser=browser)


@app.command(hidden=True)
def panel_worker() -> None:
    """Work for the panel in ComfyUI, which starts this by itself."""
    from ..panel.worker import Worker

    Worker().serve()


def _space_or_draft(context: typer.Context, space: Files, settings: "Settings") -> "SearchSpace":
    from bridge.space import SearchSpace

    if path := only_one("--space", space):
        return SearchSpace.load(path)
    if not settings.references:
        context.fail("Give a picture with --reference, or a space with --space, such as --space demo.yaml.")
    return settings.open_space()


def _needed(context: typer.Context, space: Files) -> Path:
    return only_one("--space", space) or context.fail("Give a space with --space, such as --space demo.yaml.")


def main() -> None:
    with as_command():
        app(prog_name=own_command("optimize"))
