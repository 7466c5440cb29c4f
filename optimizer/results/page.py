"""The report: one HTML file that needs no network."""

import base64
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jinja2

from ..search import ranked
from .effects import knob_effects
from .previews import jpeg, thumbnail
from .summary import Summary

MAX_PICTURED = 400
GOOD_AXIS = 0.85

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["score"] = "{:.2f}".format
_TEMPLATES.filters["jpeg_url"] = lambda data: f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def render_page(summary: Summary, folder: Path) -> str:
    study, attempts, best = summary.study, summary.attempts, summary.best
    pictured = ranked(attempts)[:MAX_PICTURED]
    with ThreadPoolExecutor() as pool:
        thumbnails = list(pool.map(lambda attempt: thumbnail(study.store, attempt.picture_id, folder), pictured))
    report = best.report if best else None
    return _TEMPLATES.get_template("report.html").render(
        summary=summary,
        study=study,
        best=best,
        reference=jpeg(study.store, study.about["reference"]),
        best_picture=jpeg(study.store, best.picture_id) if best else None,
        best_so_far=list(itertools.accumulate((attempt.score for attempt in attempts), max)),
        heat=attempts[-MAX_PICTURED:],
        gallery=list(zip(pictured, thumbnails, strict=True)),
        effects=knob_effects(study.space, attempts),
        differences={name: axis for name, axis in report.axes.items() if axis.score < GOOD_AXIS} if report else {},
        advice=_advice(summary),
    )


def _advice(summary: Summary) -> list[str]:
    """What to change in the space."""
    if not summary.best or not (report := summary.best.report):
        return []
    space, advice = summary.study.space, list(report.notes)
    for knob, phrases in summary.best.candidate.added.items():
        advice.append(f"{knob}: the best prompt gained “{', '.join(phrases)}”. Consider listing it as an option.")
    advice += [f"The judge suggests: {text}." for text in report.fix_suggestions if text.startswith("add ")]
    for knob in space.words:
        axis = space.axis_of(knob)
        scores = [a.report.axes[axis].score for a in summary.attempts if a.report and axis in a.report.axes]
        tried = {attempt.candidate.params.get(knob) for attempt in summary.attempts}
        if scores and max(scores) < GOOD_AXIS:
            remedy = "Run more trials" if len(tried) < len(space.params[knob]) else "Add options or `emphasis`"
            advice.append(f"{knob}: no render scored above {max(scores):.2f}. {remedy}.")
    return advice
