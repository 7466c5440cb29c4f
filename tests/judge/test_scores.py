import random

import pytest
from PIL import Image

from bridge.sketch import draw
from comfy_nodes.common.findings import Action, Suggestion, Verdict
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.report import Report
from comfy_nodes.common.rubric import Rubric
from comfy_nodes.judge.backends.base import Witnesses
from comfy_nodes.judge.checklist import LEADERS, Checklist
from comfy_nodes.judge.evidence import agreement_of
from comfy_nodes.judge.judge import ModelJudge, assess, read_reference
from comfy_nodes.judge.reading import CANDIDATES
from comfy_nodes.judge.scoring import reference_report
from optimizer import SearchSpace
from tests.support.project import KNOBS, LOOK
from tests.support.stand_ins import ReadingModel, WordCounter, paint, stand_in_judge


def rubric(knobs=KNOBS, **keys):
    return SearchSpace.from_dict({"knobs": knobs, **keys}).rubric


def score(picture, reference=LOOK, asked=None, model=None, **options):
    return assess(stand_in_judge(model), Goal([paint(reference)], asked or rubric()), [paint(picture)], **options)


def test_a_report_names_the_difference_and_the_fix():
    report = score("owl, green, city", prompt="P", run_tag="T")
    assert (report.axes["animal"].diff, report.axes["colour"].diff) == ("ref fox, gen owl", "both green")
    assert (report.fix_suggestions, report.prompt_used, report.run_tag) == (["set animal=fox"], "P", "T")
    assert report.options["animal"].reference["fox"] > 0.9 < report.options["animal"].generated["owl"]


@pytest.mark.parametrize("confidence", [0.3, 5])
def test_the_models_confidence_changes_nothing(confidence):
    asked, reference = rubric(axes={"mood": {}}), f"{LOOK} mood=calm;"
    bolder = score("owl green", reference, asked, ReadingModel(confidence=confidence))
    assert bolder == score("owl green", reference, asked)


@pytest.mark.parametrize("axes", [2, 7, 20])
def test_one_wrong_axis_misses_the_usual_target(axes):
    knobs = {f"k{k}": [f"a{k}", f"b{k}", f"c{k}"] for k in range(axes)}
    right = " ".join(f"a{k}" for k in range(axes))
    assert score(f"{right}.", right, rubric(knobs)).overall_score == 1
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
    assert score(same, reference, asked).axes["head"].score > 0.95
    assert score(other, reference, asked).axes["head"].score < 0.4


def test_what_no_knob_covers_lowers_the_score():
    report = score(f"{LOOK}, on a bicycle in the rain")
    assert [report.axes[knob].score for knob in KNOBS] == pytest.approx([1, 1, 1], abs=0.01)
    assert report.overall_score < 0.8


def test_a_knob_without_a_fitting_option_is_measured_in_words_and_counts():
    reference = "green city animal=fish;"
    miss = score("cat green city", reference)
    assert (miss.axes["animal"].score, miss.fix_suggestions) == (pytest.approx(0, abs=0.05), [])
    assert miss.overall_score < 0.6
    assert miss.notes == ['animal: no option fits the reference. The judge sees "fish". Add one that does.']
    assert score("fish green city", reference).axes["animal"].score == 1


def test_what_the_judge_cannot_read_is_scored_as_the_whole_picture():
    report = score("fox green beach", "fox green era=I cannot say;", rubric(axes={"era": {}}))
    assert report.axes["place"].score == report.axes["era"].score == report.axes["likeness"].score < 0.5


@pytest.mark.parametrize("seed", range(20))
def test_irrelevant_options_move_no_score(seed):
    rng = random.Random(seed)
    reference, picture = (" ".join(rng.choice([*options, "other"]) for options in KNOBS.values()) for _ in range(2))
    longer = {knob: [*options, *(f"{knob}{n}" for n in range(rng.randrange(80)))] for knob, options in KNOBS.items()}
    plain = score(picture, reference).overall_score
    assert score(picture, reference, rubric(longer)).overall_score == pytest.approx(plain, abs=0.001)


def test_a_vision_model_that_says_yes_to_much_does_not_outvote_the_embedding():
    class YesSayer(ReadingModel):
        def log_odds(self, text, option):
            return -5.0 if not text or option == "fox" else 3.0 + len(option) / 10

    chances = score("owl", "fox", rubric({"animal": KNOBS["animal"]}), YesSayer()).options["animal"].reference
    assert max(chances, key=chances.get) == "fox"


def test_a_sure_vision_model_outvotes_the_embedding():
    class KnowsBetter(ReadingModel):
        def log_odds(self, text, option):
            return 5.0 if text and option == "owl" else -5.0

    chances = score("owl", LOOK, model=KnowsBetter()).options["animal"].reference
    assert max(chances, key=chances.get) == "owl"


def test_a_gap_that_a_seed_could_cause_costs_nothing():
    reference = {"ink": 1.0, "pencil": 0.8, "oil": 0.9}
    assert agreement_of(reference, {"ink": 0.8, "pencil": 1.0}, floor=0) == pytest.approx(1)
    assert agreement_of(reference, {"ink": 0.0, "pencil": 1.5}, floor=0) < 0.6


def test_the_whole_picture_sees_a_colour_that_the_embedding_does_not():
    orange, nearly, red = (Image.new("RGB", (64, 64), color) for color in ("#f59331", "#f09035", "#d83a3a"))
    same, other = (
        assess(stand_in_judge(), Goal([orange], rubric()), [p]).axes["likeness"].score for p in (nearly, red)
    )
    assert same > 0.99 > 0.5 > other


def test_weights_count():
    heavy = score("owl green city", asked=rubric(axes={"animal": {"weight": 5}}))
    assert heavy.overall_score < score("owl green city").overall_score
    assert score(f"{LOOK} rain", asked=rubric(axes={"likeness": {"weight": 0}})).overall_score > 0.99


@pytest.mark.parametrize(("match", "counted"), [("all", 3), ("style", 2), ("subject", 2)])
def test_match_leaves_out_the_axes_that_are_beside_the_point(match, counted):
    weights = rubric({"subject": ["fox"], "art_style": ["ink"], "extra": ["x"]}, match=match).weights
    assert sum(weights.values()) - weights["likeness"] == counted
    assert (weights["subject"], weights["art_style"]) == (match != "style", match != "subject")


def test_an_axis_without_options_is_scored_by_its_description():
    asked = Rubric.parse("mood: What is the mood?")
    assert score("calm", "mood=calm;", asked).axes["mood"].score == 1
    report = score("mood=wild;", "mood=calm;", asked)
    assert report.overall_score < 0.2
    assert (report.axes["mood"].diff, report.fix_suggestions) == ("ref calm, gen wild", ["set mood=calm"])


def test_a_difference_that_no_option_names_is_named_in_the_judges_words():
    assert score("green city animal=a walrus;").axes["animal"].diff == "ref fox, gen a walrus"
    assert score("green city").axes["animal"].diff == "ref fox, gen something else"


def test_a_render_must_show_every_option_of_an_open_knob_that_the_reference_shows():
    asked = rubric({"look": {"options": ["retro", "neon", "gothic"], "open": True}})
    assert score("neon retro", "retro neon", asked).axes["look"].score == 1
    for shown, missed in (("retro", "neon"), ("neon", "retro")):
        report = score(shown, "retro neon", asked)
        assert report.axes["look"].score < 0.5
        assert report.fix_suggestions == [f"set look={missed}"]


def test_the_reference_is_read_once_and_only_new_options_are_asked_about():
    judge = stand_in_judge(model := ReadingModel())
    for text in ("cat", "owl", "seal"):
        assess(judge, Goal([paint(LOOK)], rubric()), [paint(text)])
    assert [text for text, _ in model.asked] == ["", LOOK, "cat", "owl", "seal"]
    assess(judge, Goal([paint(LOOK)], rubric({"colour": [*KNOBS["colour"], "pink"]})), [paint(LOOK)])
    assert model.asked[5:] == [("", ["pink"]), (LOOK, ["pink"])]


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


def test_the_vision_model_reads_only_the_best_of_a_long_list():
    report = score("w7", "w1234", rubric({"word": [f"w{n}" for n in range(3000)]}), model := ReadingModel())
    assert [len(options) for text, options in model.asked if text] == [CANDIDATES, LEADERS + 1]
    assert report.fix_suggestions == ["set word=w1234"]


def test_a_texts_vector_is_computed_once_on_a_machine_and_the_text_is_not_stored(tmp_path):
    embeddings = WordCounter(), WordCounter()
    judges = [ModelJudge(Witnesses(ReadingModel(), embedding, tmp_path)) for embedding in embeddings]
    first, second = (assess(judge, Goal([paint(LOOK)], rubric()), [paint("owl red")]) for judge in judges)
    assert (first, embeddings[1].embedded) == (second, [])
    assert b"fox" not in next(tmp_path.glob("*.db")).read_bytes()


def test_the_report_on_the_reference_says_which_options_are_alike():
    goal = Goal([paint("red fox")], rubric({"animal": ["red fox", "red fox cub", "owl", "seal", "cat"]}))
    reading = read_reference(stand_in_judge(), goal)
    alike = reference_report(Checklist.of(goal.rubric, reading), reading).options["animal"].alike
    assert [pair[:2] for pair in alike] == [("red fox", "red fox cub")]


def test_the_best_of_a_batch_is_reported():
    batch = [paint("cat"), paint("fox green city"), paint("fox")]
    report = assess(stand_in_judge(), Goal([paint(LOOK)], rubric()), batch)
    assert (report.batch_index, report.overall_score) == (1, 1)


def test_real_weights_tell_a_faithful_render_from_a_wrong_one(smol):
    judge, scene = ModelJudge(smol), "purple fish house grass"
    goal = Goal([draw(scene, 1)], SearchSpace.load("demo.yaml").rubric)
    same, faithful, wrong = (
        assess(judge, goal, [draw(text, seed)])
        for text, seed in ((scene, 1), (scene, 2), ("purple car house grass", 2))
    )
    assert same.overall_score == 1 > faithful.overall_score > 0.85
    assert wrong.overall_score < 0.6
    assert wrong.fix_suggestions[0] == "set subject=fish"
