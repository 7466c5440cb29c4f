"""The report: one HTML file that needs no network."""

import base64
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jinja2

from comfy_nodes.common.defaults import GOOD_SCORE
from comfy_nodes.common.findings import Action

from ..search import ranked
from .effects import knob_effects
from .previews import jpeg, thumbnail
from .summary import Summary, in_words

MAX_PICTURED = 400

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["score"] = "{:.2f}".format
_TEMPLATES.filters["in_words"] = in_words
_TEMPLATES.filters["jpeg_url"] = lambda data: f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def render_page(summary: Summary, folder: Path) -> str:
    trials, best = summary.trials, summary.best
    pictured = ranked(trials)[:MAX_PICTURED]
    with ThreadPoolExecutor() as pool:
        thumbnails = list(pool.map(lambda trial: thumbnail(summary.pictures, trial.picture_id, folder), pictured))
    best_axes = best.report.axes if best and best.report else {}
    return _TEMPLATES.get_template("report.html").render(
        summary=summary,
        best=best,
        reference=jpeg(summary.reference),
        best_picture=jpeg(summary.best_picture),
        best_so_far=list(itertools.accumulate((trial.score for trial in trials), max)),
        heat=trials[-MAX_PICTURED:],
        gallery=list(zip(pictured, thumbnails, strict=True)),
        effects=knob_effects(summary.space, trials),
        differences={name: axis for name, axis in best_axes.items() if axis.score < GOOD_SCORE},
        advice=_advice(summary),
    )


def _advice(summary: Summary) -> list[str]:
    """What to change in the space."""
    best, space = summary.best, summary.space
    if not (best and best.report):
        return []
    advice = [*summary.remarks, *best.report.notes]
    for knob, phrases in best.candidate.added.items():
        advice.append(f"{knob}: the best prompt gained “{', '.join(phrases)}”. Consider listing it as an option.")
    for suggestion in best.report.suggestions:
        if suggestion.action == Action.ADD or suggestion.target not in space.knobs:
            advice.append(f"{suggestion.target}: the judge sees “{suggestion.text}”, which the best prompt lacks.")
    reports = [trial.report for trial in summary.trials if trial.report]
    for knob in space.judged_knobs:
        axis = space.axis_of(knob)
        scores = [report.axes[axis].score for report in reports if axis in report.axes]
        tried = {trial.candidate.params.get(knob) for trial in summary.trials}
        if scores and max(scores) < GOOD_SCORE:
            remedy = "Run more trials" if len(tried) < len(space.params[knob]) else "Add options or `emphasis`"
            advice.append(f"{knob}: no render scored above {max(scores):.2f}. {remedy}.")
    return advice
