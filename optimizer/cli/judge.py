"""The `judge` command."""

import json
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from bridge.space import SearchSpace
from bridge.terminal import printable, say
from comfy_nodes.common.defaults import GOOD_SCORE
from comfy_nodes.common.report import Report

from ..calibration.comparing import score_files

UNWRAPPED_WIDTH = 1000


def judge_pictures(space: SearchSpace, references: list[Path], paths: list[Path], *, as_json: bool) -> None:
    scored = []
    for path, report in zip(paths, score_files(space, references, paths), strict=True):
        scored.append((path, report))
        if as_json:
            print(json.dumps(report.to_dict() | {"_image_path": str(path)}), flush=True)
    for note in report.notes:
        say(f"Note: {note}")
    if not as_json:
        _print_ranking(scored)


def _print_ranking(scored: list[tuple[Path, Report]]) -> None:
    axes = list(scored[0][1].axes)
    table = Table("score", "picture", *axes, "weakest axis", box=None)
    for path, report in sorted(scored, key=lambda pair: -pair[1].overall_score):
        name, weakest = min(report.axes.items(), key=lambda pair: pair[1].score)
        cells = [f"{report.overall_score:.2f}", path, *(f"{report.axes[axis].score:.2f}" for axis in axes)]
        cells.append(f"{name}: {weakest.diff}" if weakest.score < GOOD_SCORE else "")
        table.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console()
    if not console.is_terminal:
        console.width = UNWRAPPED_WIDTH
    console.print(table)
