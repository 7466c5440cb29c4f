import pytest

from benchmarks.judge_accuracy import recorded_hits
from bridge.sketch import draw
from comfy_nodes.common.errors import JudgeError
from comfy_nodes.common.findings import Action, Suggestion, Verdict
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.report import Report
from comfy_nodes.common.rubric import Axis, KnobQuestion, Rubric
from comfy_nodes.judge.judge import ModelJudge, assess
from comfy_nodes.judge.reading import SHORTLIST
from comfy_nodes.judge.wording import tidy
from optimizer import SearchSpace
from tests.support.project import KNOBS, LOOK
from tests.support.stand_ins import ReadingModel, paint


def rubric(knobs=KNOBS, **keys):
    return SearchSpace.from_dict({"knobs": knobs, **keys}).rubric


def score(picture, reference=LOOK, asked=None, model=None, **options):
    return assess(
        ModelJudge(model or ReadingModel()), Goal(paint(reference), asked or rubric()), [paint(picture)], **options
    )


def test_a_report_names_the_difference_and_the_fix():
    report = score("owl, green, city", prompt="P", run_tag="T")
    assert (report.axes["animal"].diff, report.axes["colour"].diff) == ("ref fox, gen owl", "both green")
    assert (report.fix_suggestions, report.prompt_used, report.run_tag) == (["set animal=fox"], "P", "T")
    assert report.options["animal"].reference["fox"] > 0.9 < report.options["animal"].generated["owl"]


@pytest.mark.parametrize("confidence", [0.3, 5])
def test_the_models_confidence_changes_nothing(confidence):
    asked, reference = rubric(axes={"mood": {}}), f"{LOOK} mood=calm;"
    assert score("owl green", reference, asked, ReadingModel(confidence=confidence)) == score(
        "owl green", reference, asked
    )


@pytest.mark.parametrize("axes", [2, 7, 20])
def test_one_wrong_axis_misses_the_usual_target(axes):
    knobs = {f"k{k}": [f"a{k}", f"b{k}", f"c{k}"] for k in range(axes)}
    right = " ".join(f"a{k}" for k in range(axes))
    assert score(right + " again", right, rubric(knobs)).overall_score == 1
    assert score(right.replace("a0", "b0"), right, rubric(knobs)).overall_score < 0.85


@pytest.mark.parametrize(
    ("options", "reference", "same", "other"),
    [
        (["hat"], "hat", "a hat", "bare"),
        (["hat", "cap"], "hat", "a hat", "cap"),
        (["hat", "cap"], "hat cap", "cap hat", "bare"),
        (["hat", "cap", "fez"], "hat cap", "cap hat", "fez"),
        (["", "hat"], "hat", "a hat", "bare"),
        (["", "hat"], "bare", "quite bare", "hat"),
        (["", "hat", "cap"], "bare", "quite bare", "cap"),
    ],
)
def test_short_lists_empty_options_and_options_that_are_both_true(options, reference, same, other):
    asked = rubric({"head": options})
    assert score(same, reference, asked).overall_score > 0.95
    assert score(other, reference, asked).overall_score < 0.4


def test_an_unreadable_axis_does_not_count_and_is_named():
    report = score("fox green beach", "fox green")
    assert (report.overall_score, report.axes["place"].clarity, report.fix_suggestions) == (1, 0, [])
    assert "place" not in report.options
    assert report.notes[0].startswith("place: the judge cannot read it")


def test_a_list_without_a_fitting_option_steers_nothing():
    class Doubter(ReadingModel):
        def log_odds(self, text, option):
            return super().log_odds(text, option) - bool(text) * (1 + len(option) % 3)

    report = score("fox green beach", "fox green", model=Doubter())
    assert (report.overall_score, report.fix_suggestions) == (1, [])
    assert report.notes[0].startswith("place: no option fits")


def test_a_reference_with_nothing_to_read_is_an_error_not_a_score():
    with pytest.raises(JudgeError, match="none of the axes"):
        score("fox", "nothing")


def test_weights_count():
    heavy = score("owl green city", asked=rubric(axes={"animal": {"weight": 5}}))
    assert heavy.overall_score < score("owl green city").overall_score


def test_an_axis_without_options_is_scored_by_its_description():
    asked = Rubric.parse("mood: What is the mood?\nera")
    assert score("calm", "mood=calm;", asked).overall_score == 1
    report = score("wild", "mood=calm; era=I cannot say;", asked)
    assert report.overall_score < 0.2
    assert (list(report.axes), report.fix_suggestions) == (["mood"], ["add 'calm' to mood"])
    assert report.notes == ["era: the judge gave no answer, so it is left out."]


def test_an_open_knob_gets_a_phrase_until_the_prompt_has_it():
    asked = Rubric(axes={"animal": Axis(knobs={"animal": KnobQuestion(options=KNOBS["animal"], open=True)})})
    assert score("fox", "fox animal=bushy tail;", asked).fix_suggestions == ["add 'bushy tail' to animal"]
    assert score("fox", "fox animal=bushy tail;", asked, prompt="fox, bushy tail").fix_suggestions == []


@pytest.mark.parametrize(
    "answer", ["", " ...", "I'm sorry, but", "Sorry, I can't help", "Unanswerable", "There is no person", "N/A"]
)
def test_a_refusal_is_no_description(answer):
    assert tidy(answer) == ""


def test_the_reference_is_read_once_and_only_new_options_are_asked_about():
    judge = ModelJudge(model := ReadingModel())
    for text in ("cat", "owl", "seal"):
        assess(judge, Goal(paint(LOOK), rubric()), [paint(text)])
    assert [text for text, _ in model.asked] == ["", LOOK, "cat", "owl", "seal"]
    assess(judge, Goal(paint(LOOK), rubric({"place": [*KNOBS["place"], "cave"]})), [paint("owl")])
    assert model.asked[5:] == [("", ["cave"]), (LOOK, ["cave"]), ("owl", ["cave"])]


def test_findings_are_typed_and_their_sentences_are_never_parsed():
    tricky = "fox, gen to x=y"
    report = score("owl", f"a {tricky}", rubric({"pet": [tricky, "owl", "cat"]}))
    assert report.findings[0].verdict == Verdict.DIFFERS
    assert (report.findings[0].reference, report.findings[0].generated) == (tricky, "owl")
    assert Report.parse(report.to_dict()).suggestions == [Suggestion(Action.SET, "pet", tricky)]


def test_only_a_report_from_elsewhere_is_parsed():
    axes = {"pose": {"score": 0.4, "diff": "ref standing, gen seated"}}
    sentences = ["Set light to dusk", "add 'lace trim' to clothing", "try harder"]
    report = Report.parse({"overall_score": 0.5, "axes": axes, "fix_suggestions": sentences, "findings": "none"})
    assert list(map(str, report.suggestions)) == ["set light=dusk", "add 'lace trim' to clothing", "set pose=standing"]


def test_a_render_is_asked_only_about_the_shortlist():
    report = score("w7", "w1234", rubric({"word": [f"w{n}" for n in range(3000)]}), model := ReadingModel())
    assert (len(model.asked[-1][1]), report.fix_suggestions) == (SHORTLIST, ["set word=w1234"])


def test_the_best_of_a_batch_is_reported():
    report = assess(
        ModelJudge(ReadingModel()), Goal(paint(LOOK), rubric()), [paint("cat"), paint("fox green city"), paint("fox")]
    )
    assert (report.batch_index, report.overall_score) == (1, 1)


def test_real_weights_tell_a_faithful_render_from_a_wrong_one(smol):
    judge, asked, scene = ModelJudge(smol), SearchSpace.load("demo.yaml").rubric, "red fish flower cloudy"
    same, faithful, wrong = (
        assess(judge, Goal(draw(scene, 1), asked), [draw(text, seed)])
        for text, seed in ((scene, 1), (scene, 2), (scene.replace("red", "blue"), 2))
    )
    assert same.overall_score == 1 > faithful.overall_score > 0.85 > wrong.overall_score
    assert "set color=red" in wrong.fix_suggestions


@pytest.mark.parametrize("scale", [0.3, 1, 5])
def test_the_right_scene_wins_on_recorded_readings(shared, scale):
    assert recorded_hits(shared / "bench" / "recorded.json", scale) >= 36
