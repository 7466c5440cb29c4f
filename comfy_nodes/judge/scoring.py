"""From a measurement to a report. `score` is pure, and the only place where our scores are made."""

from collections.abc import Sequence
from statistics import fmean

from ..common.defaults import MAX_PHRASE_WORDS
from ..common.errors import JudgeError
from ..common.findings import Action, Finding, Suggestion, Verdict
from ..common.measurement import Measurement
from ..common.report import AxisReport, KnobReading, Report
from .checklist import Checklist, DescriptionMeasure, OptionsMeasure
from .log_odds import OptionLogOdds

# Raise this with any change to a formula, so that the scores which a study shows in Optuna are written again.
FORMULA = 1

DIGITS = 4
DESCRIPTION_CLARITY = 0.5  # Free words are a looser measure than a list of options.
TOLERATED_GAP = 0.7  # The loss of fit, in units, at which a description scores one half.


def score(checklist: Checklist, measurement: Measurement, prompt: str = "", run_tag: str = "") -> Report:
    """The prompt changes no score. It only keeps the report from suggesting a phrase that is there already."""
    findings, options = [], {}
    for listed in checklist.listed:
        wanted, seen = listed.wanted, listed.seen_in(measurement, checklist.unit)
        finding = _compare_options(listed, seen)
        findings.append(finding)
        if finding.clarity:
            options[listed.knob] = KnobReading(
                reference=_by_option(listed, wanted), generated=_by_option(listed, seen), score=finding.score
            )
    for described in checklist.described:
        loss = max(0, described.fit - measurement.fits[described.question][described.answer])
        findings.append(_compare_description(described, loss / checklist.unit, prompt))

    axes = {}
    for name in checklist.weights:
        on_axis = [finding for finding in findings if finding.axis == name]
        if on_axis:
            axes[name] = _axis_report(on_axis)
        else:
            findings.append(Finding(name, None, Verdict.NO_ANSWER))
    weights = [checklist.weights[name] * axis.clarity for name, axis in axes.items()]
    if not any(weights):
        raise JudgeError("The judge can read none of the axes in the reference. Check the picture and the axes.")
    worst_first = sorted(findings, key=lambda finding: finding.score or 0)
    return Report(
        run_tag=run_tag,
        overall_score=round(overall([axis.score for axis in axes.values()], weights), DIGITS),
        axes=axes,
        fix_suggestions=[str(finding.suggestion) for finding in worst_first if finding.suggestion],
        prompt_used=prompt,
        options=options,
        notes=[finding.note for finding in findings if finding.note],
        findings=findings,
    )


def score_batch(checklist: Checklist, batch: Sequence[Measurement], prompt: str = "", run_tag: str = "") -> Report:
    """The report on the best picture of a batch."""
    reports = [score(checklist, measurement, prompt, run_tag) for measurement in batch]
    scores = [report.overall_score for report in reports]
    best = scores.index(max(scores))
    reports[best].batch_index = best
    return reports[best]


def overall(scores: Sequence[float], weights: Sequence[float]) -> float:
    """One minus the root-mean-square shortfall, so that many right axes cannot hide a wrong one."""
    mean_square = fmean([(1 - score) ** 2 for score in scores], weights)
    return 1 - float(mean_square**0.5)


def _compare_options(listed: OptionsMeasure, seen: OptionLogOdds) -> Finding:
    axis, knob, wanted = listed.axis, listed.knob, listed.wanted
    likeness = round(wanted.likeness(seen), DIGITS)
    if wanted.is_flat:
        return Finding(axis, knob, Verdict.UNREADABLE, likeness)
    if wanted.nothing_fits:
        return Finding(axis, knob, Verdict.NO_OPTION_FITS, likeness)
    best = listed.options[wanted.evidence.argmax()]
    drawn = "something else" if seen.nothing_fits else listed.options[seen.evidence.argmax()]
    clarity = round(wanted.clarity, DIGITS)
    if drawn == best:
        return Finding(axis, knob, Verdict.SAME, likeness, clarity, best, drawn)
    return Finding(axis, knob, Verdict.DIFFERS, likeness, clarity, best, drawn, Suggestion(Action.SET, knob, best))


def _compare_description(described: DescriptionMeasure, loss: float, prompt: str) -> Finding:
    """The score is 1 where the model would describe the picture in the same words."""
    axis, knob, phrase = described.axis, described.knob, described.phrase
    likeness = round(1 / (1 + (loss / TOLERATED_GAP) ** 2), DIGITS)
    verdict = Verdict.SAME if loss <= TOLERATED_GAP else Verdict.DIFFERS
    is_usable = described.is_new and len(phrase.split()) <= MAX_PHRASE_WORDS and phrase not in prompt.lower()
    suggestion = None
    if is_usable and (knob or verdict == Verdict.DIFFERS):
        suggestion = Suggestion(Action.ADD, knob or axis, phrase)
    return Finding(axis, knob, verdict, likeness, DESCRIPTION_CLARITY, phrase, suggestion=suggestion)


def _axis_report(findings: list[Finding]) -> AxisReport:
    clarities = [finding.clarity for finding in findings]
    scores = [finding.score or 0 for finding in findings]
    mean = fmean(scores, clarities) if any(clarities) else fmean(scores)
    diffs = dict.fromkeys(finding.diff for finding in findings)
    return AxisReport(score=round(mean, DIGITS), diff="; ".join(diffs), clarity=max(clarities))


def _by_option(listed: OptionsMeasure, log_odds: OptionLogOdds) -> dict[str, float]:
    return dict(zip(listed.options, log_odds.probabilities.round(DIGITS).tolist(), strict=True))
