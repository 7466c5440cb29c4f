"""The `judge` command."""

import json
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

import bridge
from bridge.terminal import printable, say

from ..space import SearchSpace


def judge_pictures(space: SearchSpace, paths: list[Path], *, as_json: bool) -> None:
    brief = bridge.Brief(bridge.open_reference(space.reference), space.rubric, space.judge.model)
    for path in paths:  # A bad file should not have to wait for the model.
        bridge.open_picture(path)
    judge, scored = bridge.LocalJudge(brief), []
    for path in paths:
        report = judge.score([bridge.open_picture(path)], run_tag=path.stem)
        scored.append((path, report))
        if as_json:
            print(json.dumps(report.to_dict() | {"_image_path": str(path)}), flush=True)
    for note in report.notes:
        say(f"Note: {note}")
    if not as_json:
        _print_ranking(scored)


def _print_ranking(scored: list[tuple[Path, bridge.Report]]) -> None:
    axes = list(scored[0][1].axes)
    table = Table("score", "picture", *axes, "weakest axis", box=None)
    for path, report in sorted(scored, key=lambda pair: -pair[1].overall_score):
        name, weakest = min(report.axes.items(), key=lambda pair: pair[1].score)
        cells = [f"{report.overall_score:.2f}", path, *(f"{report.axes[axis].score:.2f}" for axis in axes)]
        table.add_row(*(Text(printable(cell)) for cell in (*cells, f"{name}: {weakest.diff}" * (weakest.score < 0.85))))
    console = Console()
    console.width = console.width if console.is_terminal else 1000
    console.print(table)
