"""The commands and their flags. Each imports its work when it runs, so that `--help` answers at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

_SPACE = Option("--space", help="A space file, or a shipped one such as demo.yaml.")
Space = Annotated[Path, _SPACE]
AnySpace = Annotated[Path | None, _SPACE]
Reference = Annotated[Path | None, Option(help="The picture to match.")]
Workflow = Annotated[Path | None, Option(help="API or editor JSON, or a PNG or WebP that ComfyUI saved.")]
Servers = Annotated[
    list[str] | None, Option(help="ComfyUI's address; repeat it for more GPUs. Default: 127.0.0.1:8188.")
]
Checkpoint = Annotated[str | None, Option(help="Replace the workflow's checkpoint.")]
Study = Annotated[str | None, Option(help="The study's name. Default: the space's.")]
Storage = Annotated[str | None, Option(help="A sqlite:/// or postgresql:// URL. Default: studies/<name>/study.db.")]
ArtifactDir = Annotated[Path | None, Option(help="The folder of pictures. Default: studies/<name>/artifacts.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]


@app.callback(invoke_without_command=True, no_args_is_help=True)
def run(
    context: typer.Context,
    space: AnySpace = None,
    trials: Annotated[int, Option(help="Finished trials to end with, earlier runs included.")] = 40,
    reference: Reference = None,
    workflow: Workflow = None,
    server: Servers = None,
    checkpoint: Checkpoint = None,
    seed: Annotated[int | None, Option(min=0, max=2**64 - 1, metavar="N", help="The render seed.")] = None,
    search_seed: Annotated[int, Option(help="The search's own seed.")] = 0,
    target: Annotated[float | None, Option(help="Stop searching at this score, such as 0.85.")] = None,
    patience: Annotated[int | None, Option(help="Stop searching after this many trials without gain.")] = None,
    timeout: Annotated[float | None, Option(help="Start no render after this many seconds.")] = None,
    render_timeout: Annotated[float, Option(min=0, metavar="SECONDS", help="How long one render may run.")] = 1800,
    sampler: Annotated[Literal["guided", "tpe", "gp", "random", "greedy"], Option(help="How to search.")] = "guided",
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    as_json: AsJson = False,
) -> None:
    """Find the prompt that makes a ComfyUI workflow draw a picture like your reference.

    With --space and no command, this runs a study, or resumes it.
    """
    if context.invoked_subcommand:
        if space or reference or workflow or server or study or storage:
            context.fail(f"Put the flags after `{context.invoked_subcommand}`.")
        return
    if space is None:
        context.fail("Give a space with --space, such as --space demo.yaml.")
    with _command():
        from ..study import Limits
        from .places import Place
        from .rig import Rig, load_space
        from .run import run_study

        loaded = load_space(space, name=study, reference=reference, workflow=workflow, seed=seed)
        limits = Limits(trials, loaded.target if target is None else target, patience, timeout)
        place = Place.of(loaded.name, storage, artifact_dir)
        run_study(Rig(loaded, server, checkpoint, render_timeout), place, limits, search_seed, sampler, as_json=as_json)


@app.command()
def init(
    file: Annotated[
        Path | None, Argument(help="The file to write. Default: named after the preset or workflow.")
    ] = None,
    space: Annotated[Path | None, Option(hidden=True)] = None,
    preset: Annotated[
        str | None, Option(help="portrait (default), product, landscape, anime, lingerie or demo.")
    ] = None,
    workflow: Annotated[Path | None, Option(help="Without a preset, its prompt's phrases become the knobs.")] = None,
    reference: Reference = None,
    server: Servers = None,
) -> None:
    """Write a first space file."""
    with _command():
        from .init import write_space

        write_space(file or space, preset, workflow, reference, server)


@app.command()
def check(
    space: Space,
    reference: Reference = None,
    workflow: Workflow = None,
    server: Servers = None,
    checkpoint: Checkpoint = None,
) -> None:
    """Validate everything, and render nothing."""
    with _command():
        from .check import check_all
        from .rig import load_space

        check_all(load_space(space, reference=reference, workflow=workflow), server, checkpoint)


@app.command()
def judge(
    pictures: Annotated[list[Path], Argument(help="The pictures to score.")],
    space: Space,
    reference: Reference = None,
    as_json: AsJson = False,
) -> None:
    """Score and rank pictures that you already have."""
    with _command():
        from .judge import judge_pictures
        from .rig import load_space

        judge_pictures(load_space(space, reference=reference), pictures, as_json=as_json)


@app.command()
def report(
    space: AnySpace = None,
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    as_json: AsJson = False,
) -> None:
    """Write a study's report.html and its other files again."""
    with _command():
        from .show import write_report

        write_report(space, study, storage, artifact_dir, as_json=as_json)


@app.command()
def dashboard(
    space: AnySpace = None,
    study: Study = None,
    storage: Storage = None,
    artifact_dir: ArtifactDir = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    browser: Annotated[bool, Option(help="Open it in the browser.")] = True,
) -> None:
    """Show a study in optuna-dashboard."""
    with _command():
        from .show import serve_dashboard

        serve_dashboard(space, study, storage, artifact_dir, port, browser=browser)


@contextmanager
def _command() -> Iterator[None]:
    from bridge.terminal import as_command

    with as_command():
        yield


def main() -> None:
    app(prog_name="optimize")
