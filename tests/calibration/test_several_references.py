"""Several references as one goal. A stand-in's picture spells what it shows, and `name=words;` what it is called."""

import json
import random
from pathlib import Path

import pytest

import optimizer
from bridge.references import References
from comfy_nodes.common.defaults import MAX_REFERENCES
from comfy_nodes.judge.judge import features_of
from comfy_nodes.judge.likeness import likeness_to_all
from comfy_nodes.judge.odd_ones import odd_ones
from optimizer import SearchSpace
from tests.support.fake_nodes import STAND_IN
from tests.support.project import KNOBS, study_names, write_space
from tests.support.stand_ins import paint, stand_in_judge

pytestmark = pytest.mark.usefixtures("local_models")

FOXES = {"a.png": "fox green city", "b.png": "fox green beach", "c.png": "fox green forest"}


def calibrate(looks, **keywords):
    usual = {"space": {"knobs": KNOBS}, "judge": STAND_IN, "trials": 2}
    return optimizer.calibrate(list(map(paint, looks)), lambda prompt, *_: paint(prompt), **usual | keywords)


def folder_of(pictures, name="foxes"):
    Path(name).mkdir()
    for file, look in pictures.items():
        paint(look).save(Path(name, file))
    return name


@pytest.mark.parametrize("seed", range(6))
def test_the_prompt_and_the_score_hold_only_what_the_references_share(seed):
    rng = random.Random(seed)
    shared = {knob: rng.choice(KNOBS[knob]) for knob in rng.sample(list(KNOBS), rng.randint(1, 2))}
    columns = [[shared[knob]] * 3 if knob in shared else rng.sample(KNOBS[knob], 3) for knob in KNOBS]
    result = calibrate(map(" ".join, zip(*columns, strict=True)))
    assert set(result.prompt.split(", ")) == set(shared.values())
    axes = {key.removeprefix("score_") for key in result.study.best_trial.user_attrs if key.startswith("score_")}
    assert (axes, result.odd_ones) == ({*shared, "likeness"}, [])
    assert {result.study.best_trial.user_attrs[f"score_{knob}"] for knob in shared} == {1}


def test_of_five_references_one_may_lack_what_the_rest_share():
    looks, red = [f"subject=a fox; green {place}" for place in KNOBS["place"]], "subject=a fox; red desert"
    results = calibrate([*looks, red]), calibrate([*looks[:2], red])
    assert [(result.prompt, result.odd_ones) for result in results] == [("fox, green", []), ("fox", [])]


def test_one_that_looks_alike_but_lacks_what_the_rest_share_is_odd():
    looks = [
        f"subject=a {animal}; sticker cute small flat round {colour}"
        for animal, colour in zip(("fox", "fox", "owl"), KNOBS["colour"], strict=False)
    ]
    result = calibrate(looks, space={"knobs": {knob: KNOBS[knob] for knob in ("animal", "colour")}})
    assert (result.prompt, result.odd_ones) == ("fox", ["picture 3"])


def test_a_vague_word_that_fits_them_all_does_not_hide_the_odd_one():
    foxes = [f"subject=a fox head; sticker cute small flat round {colour}" for colour in ("red", "blue", "green")]
    result = calibrate([*foxes, "subject=an owl|a head; sticker cute small flat round pink"])
    assert result.odd_ones == ["picture 4"]


def test_an_axis_that_is_only_described_counts_if_the_descriptions_agree():
    space = {"knobs": {"animal": KNOBS["animal"]}, "axes": {"mood": {}, "season": {}}}
    attrs = calibrate(["fox mood=calm; season=spring;", "fox mood=calm; season=winter;"], space=space).study.best_trial
    assert ("score_mood" in attrs.user_attrs, "score_season" in attrs.user_attrs) == (True, False)


def test_to_copy_one_reference_gains_nothing():
    judge = stand_in_judge()
    references = [features_of(judge, paint(look)) for look in FOXES.values()]
    copy, own, stranger = (
        likeness_to_all(references, features_of(judge, paint(look)))
        for look in ("fox green city", "fox green desert", "owl red desert")
    )
    assert copy == pytest.approx(own, abs=0.05)
    assert stranger < 0.1 < 0.6 < own


@pytest.mark.parametrize(
    ("looks", "odd"),
    [
        ([*FOXES.values()], []),
        ([*FOXES.values(), "owl red desert"], [3]),
        (["seal blue", *FOXES.values(), "owl red desert"], [0, 4]),
        (["fox green", "owl red", "seal blue"], []),
        (["fox green city", "fox green beach", "owl red city", "owl red beach"], []),
    ],
)
def test_only_a_stranger_among_pictures_that_are_alike_is_odd(looks, odd):
    assert odd_ones([features_of(stand_in_judge(), paint(look)) for look in looks], "all") == odd


def test_a_folder_is_one_goal_and_every_result_names_its_references(study, command, comfy):
    folder = folder_of(FOXES | {"<b>owl.png": "owl red desert"})
    Path(folder, "a.txt").write_text("a caption")
    result = study(2, "--reference", folder)
    assert "Note: <b>owl.png is the odd one out" in result.err
    assert "References: <b>owl.png, a.png, b.png, c.png." in result.out
    assert "differ in place" in result.out
    summary = json.loads(Path("studies/zoo/summary.json").read_text())
    assert (summary["best"]["prompt"], summary["left_out"]) == ("fox, green", ["place"])
    assert (summary["references"], summary["odd_ones"]) == (["<b>owl.png", *FOXES], ["<b>owl.png"])
    assert "References: &lt;b&gt;owl.png, a.png" in Path("studies/zoo/report.html").read_text()

    done = command("optimize", "--study", "zoo", "--server", comfy.url, "--trials", 3, "--json").json_lines[-1]
    assert (done["study"], done["trials"], done["references"]) == ("zoo", 3, summary["references"])


def test_the_same_pictures_in_any_order_and_under_any_name_are_the_same_goal(study, project):
    folder = Path(folder_of(FOXES))
    study(1, "--reference", folder)
    (folder / "a.png").rename("z.png")
    flags = [word for file in ("z.png", folder / "c.png", folder / "b.png", "z.png") for word in ("--reference", file)]
    assert study(2, "--json", *flags).json_lines[-1]["references"] == ["b.png", "c.png", "z.png"]
    assert study_names(project) == ["zoo"]


def test_a_single_reference_is_named_too(study):
    assert "Reference: look.png." in study(1).out
    assert "Reference: look.png." in Path("studies/zoo/report.html").read_text()


def test_a_draft_holds_what_is_shared_even_where_that_is_never_the_subject(command, comfy, project):
    looks = {f"{animal}.png": f"subject=a {animal}; object=a lemon; linocut" for animal in ("fox", "seal", "hare")}
    flags = "--reference", folder_of(looks), "--workflow", "flow.json", "--judge", STAND_IN, "--server", comfy.url
    done = command("optimize", *flags, "--trials", 4, "--json").json_lines[-1]
    assert (done["study"], done["baseline"]["prompt"]) == ("foxes", "a lemon, plain background, linocut")
    assert not [render for render in comfy.renders if {"fox", "seal", "hare"} & {*render["prompt"].split()}]
    assert SearchSpace.load("studies/foxes/space.yaml").references == [Path("studies/foxes/../../foxes")]


def test_a_space_may_say_itself_what_to_leave_out(study, project):
    folder_of(FOXES)
    write_space(project, reference=["foxes/a.png", "foxes/b.png"], left_out="colour", warm_starts=[{"colour": "red"}])
    assert study(1, "--json").json_lines[-1]["best"]["knobs"].keys() == {"animal", "place"}
    write_space(project, left_out=["color"])
    assert "Did you mean `colour`?" in study(1).err


STYLES = ["linocut", "origami"]


@pytest.mark.parametrize(
    ("space", "text", "prompt", "reusable"),
    [
        ({"knobs": {"style": STYLES}}, "a boat", "a boat, origami", "{subject}, origami"),
        ({"knobs": {"style": STYLES}, "prefix": "ohwx"}, None, "ohwx, origami", "ohwx, {subject}, origami"),
        (
            {"knobs": {"style": STYLES}, "template": "{style} of a boat"},
            "a boat",
            "origami of a boat",
            "origami of {subject}",
        ),
        ({"knobs": {"style": STYLES, "animal": ["a cat"]}}, None, "origami, a cat", "origami, {subject}"),
        ({"knobs": {"style": STYLES, "animal": ["a cat"]}}, "a boat", "a boat, origami", "{subject}, origami"),
        (
            {"knobs": {"style": STYLES}, "dialect": "json", "template": '{"scene": "{style}"}'},
            'a "B"',
            '{"scene": "a \\"B\\", The style is origami."}',
            '{"scene": "{subject}, The style is origami."}',
        ),
        (None, "a boat", "a boat, origami", "{subject}, origami"),
        ({"open": True, "dialect": "prose"}, None, "The medium is origami.", "{subject}. The medium is origami."),
    ],
)
def test_a_style_comes_with_a_slot_which_the_users_text_fills(space, text, prompt, reusable):
    result = calibrate(["fox origami", "owl origami"], space=space, prompt=text, match="style")
    assert (result.prompt, result.reusable_prompt) == (prompt, reusable)


def test_a_subject_comes_with_a_slot_for_the_style_and_a_whole_picture_with_none():
    looks = ["subject=a fox; origami", "subject=a fox; linocut"]
    assert calibrate(looks, space=None, match="subject").reusable_prompt.startswith("{style}, a fox")
    assert calibrate(FOXES.values()).reusable_prompt is None


def test_the_users_text_stays_with_a_study_that_is_resumed_by_its_name(study, command, comfy, project):
    write_space(project, knobs={"style": STYLES, "animal": KNOBS["animal"]})
    paint("fox origami").save("look.png")
    study(2, "--match", "style", "--prompt", "a boat")
    command("optimize", "--study", "zoo", "--server", comfy.url, "--trials", 3)
    assert study_names(project) == ["zoo"]
    assert Path("studies/zoo/reusable_prompt.txt").read_text() == "{subject}, origami\n"


def test_mistakes_cost_no_render(study, comfy):
    for pictures, message in (
        ({}, "holds no picture"),
        ({"a.png": "fox green city", "b.png": "owl red beach"}, "differ in every knob"),
        ({f"{number}.png": str(number) for number in range(MAX_REFERENCES + 1)}, "add --each"),
    ):
        result = study(1, "--reference", folder_of(pictures, f"folder{len(pictures)}"))
        assert (result.code, message in result.err) == (2, True), result.err
    Path("folder2/b.png").write_text("cut short")
    assert "b.png cannot be read" in study(1, "--reference", "folder2").err
    assert comfy.renders == []


def test_files_of_one_name_are_told_apart_by_their_folders():
    files = [Path(folder_of({"a.png": look}, look), "a.png").absolute() for look in ("fox", "owl")]
    assert sorted(References.open(files).names) == ["fox/a.png", "owl/a.png"]
