"""Compare a picture with the reference in one pass, and build the report in code."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from ..errors import JudgeError
from ..pictures import fingerprint
from ..report import AxisReport, KnobReading, Report
from .reference import Described, Listed, Reference
from .rubric import Rubric
from .scoring import Reading, description_score, overall

if TYPE_CHECKING:
    from .model import VisionModel

REMEMBERED_REFERENCES = 8
MAX_PHRASE_WORDS = 6
DESCRIPTION_CLARITY = 0.5  # Free words are a looser measure than a list of options.


@dataclass(frozen=True)
class _Finding:
    """One measure on an axis: a knob's options, or a description."""

    axis: str
    score: float
    clarity: float
    diff: str
    suggestion: str = ""
    note: str = ""


class Judge:
    def __init__(self, model: "VisionModel") -> None:
        self.model = model
        self._references: dict[tuple[str, str], Reference] = {}

    def score(
        self, reference: Image.Image, batch: Sequence[Image.Image], rubric: Rubric, prompt: str = "", run_tag: str = ""
    ) -> Report:
        """The report on the best picture of a batch. A reference is read once for each rubric."""
        key = fingerprint(reference), rubric.model_dump_json()
        known = self._references.pop(key, None) or Reference(self.model, reference, rubric)
        self._references = dict([*self._references.items(), (key, known)][-REMEMBERED_REFERENCES:])
        reports = [self._compare(known, None if fingerprint(p) == key[0] else p, rubric, prompt) for p in batch]
        best = max(range(len(batch)), key=lambda index: reports[index].overall_score)
        return reports[best].model_copy(update={"run_tag": run_tag, "batch_index": best})

    def _compare(self, reference: Reference, picture: Image.Image | None, rubric: Rubric, prompt: str) -> Report:
        """Without a picture, the reference is compared with itself."""
        log_odds, fits = reference.log_odds, np.zeros(len(reference.described))
        if picture and (reference.listed or reference.described):
            claims = [claim for listed in reference.listed for claim in listed.claims]
            answers = [(described.question, described.answer) for described in reference.described]
            raw, fits = self.model.read(self.model.look(picture), claims, answers)
            log_odds = reference.in_units(claims, raw)

        findings, options = [], {}
        for listed in reference.listed:
            wanted, seen = listed.reading(reference.log_odds), listed.reading(log_odds)
            findings.append(_compare_options(listed, wanted, seen))
            if wanted.clarity:
                options[listed.knob] = KnobReading(
                    reference=_named(listed, wanted), generated=_named(listed, seen), score=round(findings[-1].score, 4)
                )
        for described, fit in zip(reference.described, fits / reference.unit, strict=True):
            findings.append(_compare_description(described, float(fit), rubric, prompt))

        axes = _by_axis(findings, rubric)
        weights = [rubric.axes[name].weight * axis.clarity for name, axis in axes.items()]
        if not any(weights):
            raise JudgeError("The judge can read none of the axes in the reference. Check the picture and the axes.")
        unanswered = [
            f"{name}: the judge gave no answer, so it is left out." for name in rubric.axes if name not in axes
        ]
        return Report(
            overall_score=round(overall([axis.score for axis in axes.values()], weights), 4),
            axes=axes,
            fix_suggestions=[f.suggestion for f in sorted(findings, key=lambda f: f.score) if f.suggestion],
            prompt_used=prompt,
            options=options,
            notes=[finding.note for finding in findings if finding.note] + unanswered,
        )


def _compare_options(listed: Listed, wanted: Reading, seen: Reading) -> _Finding:
    score = wanted.likeness(seen)
    if wanted.is_flat:
        note = f"{listed.knob}: the judge cannot read it in the reference, so it does not count. Reword its options."
        return _Finding(listed.axis, score, 0, "unreadable in the reference", note=note)
    best, drawn = listed.options[wanted.evidence.argmax()], listed.options[seen.evidence.argmax()]
    if wanted.nothing_fits:
        note = f"{listed.knob}: no option fits the reference, so it does not count. Add one that does."
        return _Finding(listed.axis, score, 0, "no option fits the reference", note=note)
    if seen.nothing_fits:
        drawn = "something else"
    if drawn == best:
        return _Finding(listed.axis, score, wanted.clarity, f"both {best or 'none'}")
    diff = f"ref {best or 'none'}, gen {drawn or 'none'}"
    return _Finding(listed.axis, score, wanted.clarity, diff, f"set {listed.knob}={best}")


def _compare_description(described: Described, fit: float, rubric: Rubric, prompt: str) -> _Finding:
    score, phrase = description_score(fit, len(described.answer)), described.text
    suggestion = ""
    if len(phrase.split()) <= MAX_PHRASE_WORDS and phrase not in prompt.lower():
        knobs = rubric.axes[described.axis].knobs
        if described.knob and phrase not in map(str.lower, knobs[described.knob].options):
            suggestion = f"add '{phrase}' to {described.knob}"
        elif not knobs and score < 0.5:
            suggestion = f"add '{phrase}' to {described.axis}"
    diff = f"both {phrase}" if score >= 0.5 else f"ref {phrase}, gen differs"
    return _Finding(described.axis, score, DESCRIPTION_CLARITY, diff, suggestion)


def _by_axis(findings: list[_Finding], rubric: Rubric) -> dict[str, AxisReport]:
    groups: dict[str, list[_Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.axis].append(finding)
    axes = {}
    for name in rubric.axes:
        if group := groups[name]:
            clarities = [finding.clarity for finding in group]
            axes[name] = AxisReport(
                score=round(fmean([finding.score for finding in group], clarities if any(clarities) else None), 4),
                diff="; ".join(dict.fromkeys(finding.diff for finding in group)),
                clarity=round(max(clarities), 4),
            )
    return axes


def _named(listed: Listed, reading: Reading) -> dict[str, float]:
    return dict(zip(listed.options, reading.probabilities.round(4).tolist(), strict=True))
