"""Progress and results: a live view on a terminal, plain lines elsewhere, JSON for scripts."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bridge.terminal import printable, say

from ..results import Summary
from ..results.dashboard import plain_command
from ..results.summary import describe
from ..search import Attempt, ranked


@contextmanager
def open_display(
    name: str, earlier: list[Attempt], total: int, *, as_json: bool
) -> Iterator[Callable[[Attempt], None]]:
    """Yields the function to call with each finished trial."""
    if earlier:
        say(f"Resuming {name}, which holds {_trials(len(earlier))}.")
    is_live = sys.stdout.isatty() and not as_json
    best, console = next(iter(ranked(earlier)), None), Console(highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
    bar = Progress(*columns, console=console, speed_estimate_period=3600)
    task = bar.add_task("", total=total, completed=len(earlier))
    live = Live(Group(bar, _axis_bars(best)), console=console, transient=True, refresh_per_second=4)

    def show(attempt: Attempt) -> None:
        nonlocal best
        is_best = best is None or attempt.score > best.score
        best = attempt if is_best else best
        line = f"trial {attempt.number:>3}  {attempt.score:.2f}{'*' if is_best else ' '} {attempt.stage:<10} "
        line += printable(" ".join(attempt.candidate.prompt.split()))
        if is_live:
            console.print(Text(line, "bold" if is_best else "dim"), no_wrap=True, overflow="ellipsis")
            bar.advance(task)
            live.update(Group(bar, _axis_bars(best)))
        else:
            print(json.dumps({"event": "trial", **describe(attempt)}) if as_json else line, flush=True)

    try:
        if is_live:
            live.start()
        yield show
    finally:
        live.stop()


def _trials(count: int) -> str:
    return f"{count} finished trial{'s' * (count != 1)}"


def _axis_bars(best: Attempt | None) -> Table:
    table = Table.grid(padding=(0, 2))
    if best and best.report:
        table.add_row(
            "best so far", ProgressBar(1, best.score, 20, complete_style="green"), f"{best.score:.2f}", style="bold"
        )
        for name, axis in best.report.axes.items():
            diff = Text(printable(axis.diff), "dim", no_wrap=True, overflow="ellipsis")
            diff.truncate(40, overflow="ellipsis")
            table.add_row(
                Text(printable(name)), ProgressBar(1, axis.score, 20, complete_style="cyan"), f"{axis.score:.2f}", diff
            )
    return table


def print_summary(summary: Summary, folder: Path, *, as_json: bool) -> None:
    study, best, reliable = summary.study, summary.best, summary.reliable
    if as_json:
        print(json.dumps({"event": "done", **summary.to_dict(), "folder": str(folder)}))
        return
    stopped = f" It stopped because {study.stop_reason}." if study.stop_reason else ""
    lines = ["", f"The study {study.name} holds {_trials(len(summary.attempts))}.{stopped}"]
    if best and best.report:
        candidate = best.candidate
        lines += [
            "",
            f"Best picture: {best.score:.2f} (trial {best.number}, seed {candidate.seed})",
            f"  {candidate.prompt}",
        ]
        lines += [f"  {address} = {value}" for address, value in candidate.inputs.items()]
        lines += ["", *(f"  {line}" for line in best.report.lines()[1:])]
    if reliable:
        lines += ["", f"Most reliable prompt: mean {reliable.mean:.2f}, spread {reliable.spread:.2f}, n = {reliable.n}"]
        lines += [f"  {reliable.best.candidate.prompt}"]
    lines += [
        "",
        f"Results:   {folder}",
        f"Report:    {folder / 'report.html'}",
        f"Dashboard: {plain_command(study.store)}",
    ]
    print(printable("\n".join(lines)), flush=True)
