"""Progress and results: a live view on a terminal, plain lines elsewhere, JSON for scripts."""

import json
import sys
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from bridge.drafting.growth import Growth
from bridge.terminal import printable, say

from ..calibration.events import Event, Finished, Rescored, Started, TrialFinished
from ..results import Summary
from ..results.summary import describe, in_words
from ..search import Stage, TrialRecord, best_of
from .dashboard import dashboard_command

BAR_WIDTH, DIFF_WIDTH = 20, 40


class Display:
    """Shows a calibration's events. `close` it, however the run ends."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.best: TrialRecord | None = None
        self.excess: set[str] = set()
        self.console = Console(highlight=False)
        columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), TextColumn("left")
        self.bar = Progress(*columns, console=self.console, speed_estimate_period=3600)
        self.task = self.bar.add_task("")
        self.live = Live(console=self.console, transient=True, refresh_per_second=4)

    def show(self, event: Event) -> None:
        match event:
            case Started():
                self._start(event)
            case TrialFinished():
                self._show_trial(event.trial)
            case Rescored():
                self.best = best_of(event.trials)
                self._show_growth(event.growth)
            case Finished(folder=Path() as folder):
                self.close()
                print_summary(event.summary, folder, as_json=self.as_json)
        self.live.update(Group(self.bar, _axis_bars(self.best)))

    def close(self) -> None:
        self.live.stop()

    def _start(self, event: Started) -> None:
        if event.earlier:
            say(f"Resuming {event.study}, which holds {_trials(len(event.earlier))}.")
        self.best = best_of(event.earlier)
        self.bar.reset(self.task, total=event.budget, completed=len(event.earlier))
        if sys.stdout.isatty() and not self.as_json:
            self.live.start()

    def _show_growth(self, growth: Growth) -> None:
        for knob, options in growth.options.items():
            say(f"  new for {knob}: {' | '.join(filter(None, options))}")
        for phrase in set(growth.excess) - self.excess:
            say(f"  drawn in excess: {phrase}")
        self.excess.update(growth.excess)

    def _show_trial(self, trial: TrialRecord) -> None:
        is_best = self.best is None or trial.score > self.best.score
        if is_best:
            self.best = trial
        self.bar.advance(self.task)
        prompt = printable(" ".join([*_numbers(trial), *trial.candidate.prompt.split()]))
        line = f"trial {trial.number:>3}  {trial.score:.2f}{'*' if is_best else ' '} {trial.stage:<10} {prompt}"
        if self.as_json:
            print(json.dumps({"event": "trial", **describe(trial)}), flush=True)
        elif self.live.is_started:
            self.console.print(Text(line, "bold" if is_best else "dim"), no_wrap=True, overflow="ellipsis")
        else:
            print(line, flush=True)


def print_summary(summary: Summary, folder: Path, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"event": "done", **summary.to_dict(), "folder": str(folder)}), flush=True)
        return
    best, reliable = summary.best, summary.reliable
    stopped = f" It stopped because {summary.stop_reason}." if summary.stop_reason else ""
    lines = ["", f"The study {summary.name} holds {_trials(len(summary.trials))}.{stopped}"]
    lines += [f"{summary.shared_renders} of them took an earlier study's render."] if summary.shared_renders else []
    lines += summary.about_the_references
    if best and best.report:
        title = "Your pick" if summary.is_picked else "Best picture"
        lines += [
            "",
            f"{title}: {best.score:.2f}, {in_words(best.score)} (trial {best.number}, seed {best.candidate.seed})",
        ]
        lines += [f"  {best.candidate.prompt}"]
        lines += [f"  {address} = {value}" for address, value in best.candidate.inputs.items()]
        lines += [f"  {summary.gain}"] if summary.gain else []
        lines += ["", *(f"  {line}" for line in best.report.lines()[1:])]
    lines += [f"  note: {remark}" for remark in summary.remarks]
    if summary.reusable_prompt:
        lines += ["", "To use it again, fill in the slot:", f"  {summary.reusable_prompt}"]
    if reliable:
        lines += ["", f"Most reliable prompt: mean {reliable.mean:.2f}, spread {reliable.spread:.2f}, n = {reliable.n}"]
        lines += [f"  {reliable.best.candidate.prompt}"]
    lines += [
        "",
        f"Results:   {folder}",
        f"Report:    {folder / 'report.html'}",
        f"Dashboard: {dashboard_command(summary)}",
    ]
    print(printable("\n".join(lines)), flush=True)


def _numbers(trial: TrialRecord) -> list[str]:
    """What tells a trial from others with the same prompt. It goes first, since a long line is cut."""
    values = [f"{address}={value}" for address, value in trial.candidate.inputs.items()]
    if trial.stage in (Stage.SEED, Stage.CONFIRM):
        values.append(f"seed={trial.candidate.seed}")
    return [f"[{' '.join(values)}]"] if values else []


def _trials(count: int) -> str:
    return "1 finished trial" if count == 1 else f"{count} finished trials"


def _axis_bars(best: TrialRecord | None) -> Table:
    table = Table.grid(padding=(0, 2))
    if best and best.report:
        overall = ProgressBar(1, best.score, BAR_WIDTH, complete_style="green")
        table.add_row("best so far", overall, f"{best.score:.2f}", style="bold")
        for name, axis in best.report.axes.items():
            diff = Text(printable(axis.diff), "dim", no_wrap=True, overflow="ellipsis")
            diff.truncate(DIFF_WIDTH, overflow="ellipsis")
            bar = ProgressBar(1, axis.score, BAR_WIDTH, complete_style="cyan")
            table.add_row(Text(printable(name)), bar, f"{axis.score:.2f}", diff)
    return table
