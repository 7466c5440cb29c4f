"""From a measurement to a report. `score` is pure, and the only place where our scores are made."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean, median

from ..common.defaults import GOOD_SCORE
from ..common.findings import Action, Finding, Suggestion, Verdict
from ..common.measurement import Measurement, unpacked
from ..common.report import AxisReport, KnobReading, Report
from ..common.rubric import LIKENESS, WHOLE_LOOK
from ..common.safety import is_sexual
from .checklist import Checklist, DescriptionMeasure, OptionsMeasure
from .evidence import chances_of
from .likeness import likeness
from .phrases import without_article
from .reading import Reading

# Raise this with any change to a formula, so that the scores which a study shows in Optuna are written again.
FORMULA = 5

DIGITS = 4
DESCRIPTION_CLARITY = 0.5  # Free words are a looser measure than a list of options.
LEAST_ALIKE = 0.25  # Options that are less alike than this tell nothing of each other.


def score(checklist: Checklist, measurement: Measurement, prompt: str = "", run_tag: str = "") -> Report:
    """The prompt is only for the report, and changes no score."""
    assert measurement.features
    whole = round(checklist.likeness_of(measurement.features), DIGITS)
    look = likeness(checklist.features, measurement.features, "style")
    in_words = [
        (described, _compare_description(described, measurement, checklist.unit, whole))
        for described in checklist.described
    ]
    without_options = {described.knob: finding for described, finding in in_words}

    findings, options = [], {}
    for listed in checklist.listed:
        evidence = listed.evidence_in(measurement, checklist.unit)
        finding = _compare_options(listed, measurement, checklist.unit, look, without_options.get(listed.knob))
        findings.append(finding)
        generated = dict.fromkeys(listed.reference, 0.0) | chances_of(evidence)
        options[listed.knob] = KnobReading(reference=listed.chances, generated=generated, score=finding.score)
    findings += [finding for described, finding in in_words if described.is_own_finding]
    findings.append(Finding(LIKENESS, None, Verdict.WHOLE_PICTURE, whole))

    by_axis: dict[str, list[Finding]] = {name: [] for name in checklist.weights}
    for finding in findings:
        by_axis[finding.axis].append(finding)
    axes = {name: _axis_report(on_axis) for name, on_axis in by_axis.items()}
    weights = [checklist.weights[name] * axis.clarity for name, axis in axes.items()]
    worst_first = sorted(findings, key=lambda finding: finding.score)
    return Report(
        run_tag=run_tag,
        overall_score=round(overall([axis.score for axis in axes.values()], weights), DIGITS),
        axes=axes,
        fix_suggestions=[str(finding.suggestion) for finding in worst_first if finding.suggestion],
        prompt_used=prompt,
        options=options,
        notes=[finding.note for finding in findings if finding.note and checklist.weights[finding.axis]],
        findings=findings,
    )


def score_batch(checklist: Checklist, batch: Sequence[Measurement], prompt: str = "", run_tag: str = "") -> Report:
    """The report on the best picture of a batch."""
    reports = [score(checklist, measurement, prompt, run_tag) for measurement in batch]
    scores = [report.overall_score for report in reports]
    best = scores.index(max(scores))
    reports[best].batch_index = best
    return reports[best]


def reference_report(checklist: Checklist, reading: Reading) -> Report:
    """The reference against itself: what the judge sees in it, and which options it finds alike."""
    report = score(checklist, reading.reference, run_tag="reference")
    for listed in checklist.listed:
        report.options[listed.knob].alike = _alike(listed, reading.blank)
    return report


def overall(scores: Sequence[float], weights: Sequence[float]) -> float:
    """One minus the root-mean-square shortfall, so that many right axes cannot hide a wrong one."""
    mean_square = fmean([(1 - score) ** 2 for score in scores], weights)
    return 1 - float(mean_square**0.5)


def _compare_options(
    listed: OptionsMeasure, measurement: Measurement, unit: float, look: float, in_words: Finding | None
) -> Finding:
    """As far as no option fits the reference, the options count for nothing, and the judge's own words decide."""
    axis, knob, best = listed.axis, listed.knob, listed.best
    agreement = listed.agreement_in(measurement, unit)
    is_all_there = agreement >= GOOD_SCORE
    # The judge's own word for these may fit two pictures that look quite different, and would then never be changed.
    if listed.is_open and knob in WHOLE_LOOK:
        agreement = min(agreement, look)
    elif listed.is_a_list_of_looks:
        agreement = listed.nearness({option.text: option.match_in(measurement) for option in listed.options}, look)
    if in_words:
        agreement = listed.fit * agreement + (1 - listed.fit) * in_words.score
    agreement = round(agreement, DIGITS)
    if in_words and not listed.has_a_fitting_option:
        return Finding(axis, knob, Verdict.NO_OPTION_FITS, agreement, reference=in_words.reference)
    drawn = listed.drawn_in(measurement, unit)
    if listed.is_open and is_all_there:  # Any other option is only another wording.
        drawn = best
    elif listed.is_open and drawn == best != "":
        best = listed.most_missed_in(measurement, unit)
        drawn = None if best == drawn else drawn
    if drawn == best:
        return Finding(axis, knob, Verdict.SAME, agreement, reference=best, generated=drawn)
    if drawn is None:
        drawn = _named(measurement, listed.question, unlike=best)
    suggestion = Suggestion(Action.SET, knob, best)
    return Finding(axis, knob, Verdict.DIFFERS, agreement, reference=best, generated=drawn, suggestion=suggestion)


def _compare_description(described: DescriptionMeasure, measurement: Measurement, unit: float, whole: float) -> Finding:
    """The score is 1 where the model would describe the picture in the same words.

    Where it has no words for the reference, the whole picture's likeness stands in. To leave the axis out instead
    would score it as well as the others.
    """
    axis, knob, phrase = described.axis, described.knob, described.phrase
    if not phrase:
        return Finding(axis, knob, Verdict.NO_ANSWER, whole, DESCRIPTION_CLARITY)
    loss = described.loss_in(measurement, unit)
    agreement = round(1 / (1 + loss**2), DIGITS)
    if loss <= 1:
        return Finding(axis, knob, Verdict.SAME, agreement, DESCRIPTION_CLARITY, phrase)
    drawn = _named(measurement, described.question, unlike=phrase)
    suggestion = None if is_sexual(phrase) else Suggestion(Action.SET, knob or axis, phrase)
    return Finding(axis, knob, Verdict.DIFFERS, agreement, DESCRIPTION_CLARITY, phrase, drawn, suggestion)


def _named(measurement: Measurement, question: str, unlike: str) -> str | None:
    """What the model calls a difference, unless it has only the reference's words for it."""
    name = measurement.answers.get(question)
    return name if name and without_article(name) != without_article(unlike) else None


def _axis_report(findings: list[Finding]) -> AxisReport:
    clarities = [finding.clarity for finding in findings]
    mean = fmean([finding.score for finding in findings], clarities)
    diffs = dict.fromkeys(finding.diff for finding in findings)
    return AxisReport(score=round(mean, DIGITS), diff="; ".join(diffs), clarity=max(clarities))


def _alike(listed: OptionsMeasure, blank: Measurement) -> list[tuple[str, str, float]]:
    """All texts lie fairly close together. So a pair counts by how far it is from the list's usual cosine towards 1."""
    vectors = {option.text: unpacked(blank.meanings[option.caption]) for option in listed.options}
    cosines = {(first, second): float(vectors[first] @ vectors[second]) for first, second in combinations(vectors, 2)}
    if not cosines:
        return []
    usual = min(median(cosines.values()), 0.999)
    pairs = []
    for pair, value in cosines.items():
        alike = min((value - usual) / (1 - usual), 1)
        if alike >= LEAST_ALIKE:
            pairs.append((*pair, round(alike, DIGITS)))
    return pairs
