import shutil

import pytest

from optimizer import SearchSpace, optimize
from tests.support.fake_comfy import FakeComfy
from tests.support.project import KNOBS, ROOT, stored_trials, text_to_image, write_json, write_space
from tests.support.stand_ins import paint


@pytest.mark.parametrize(
    ("knobs", "rescored"),
    [
        (KNOBS | {"animal": KNOBS["animal"][::-1]}, False),
        (dict(reversed(KNOBS.items())), False),
        (KNOBS | {"cfg": {"range": [3, 9], "input": "KSampler.cfg"}}, False),
        (KNOBS | {"animal": [*KNOBS["animal"], "bear"]}, True),
        (KNOBS | {"light": ["dawn", "dusk"]}, True),
    ],
    ids=["options reordered", "knobs reordered", "input added", "option added", "knob added"],
)
def test_an_edited_space_keeps_every_render(study, comfy, project, knobs, rescored):
    study(4)
    before, posts = stored_trials(project), len(comfy.posts)
    write_space(project, knobs=knobs)
    assert "Carried 4 earlier renders into zoo-2" in study(5).err
    after = stored_trials(project, "zoo-2")
    assert (stored_trials(project), len(comfy.renders), len(comfy.posts) - posts) == (before, 5, 2 + 4 * rescored)
    for old, new in zip(before, after, strict=False):
        assert old.user_attrs["prompt"] == new.user_attrs["prompt"]
        assert old.system_attrs["calibrator:result"]["picture"] == new.system_attrs["calibrator:result"]["picture"]
    assert (study(5).code, len(stored_trials(project, "zoo-2"))) == (0, 5)
    assert study(5, "--json").json_lines[-1]["best"]["score"] == 1


def test_renders_of_a_removed_option_stay_behind(study, project):
    write_space(project, warm_starts=[{"animal": "cat"}, {"animal": "fox"}])
    study(2)
    write_space(project, knobs=KNOBS | {"animal": ["fox", "owl"]})
    assert "Carried 1 earlier" in study(1).err
    assert stored_trials(project, "zoo-2")[0].params["animal"] == "fox"


def test_where_no_render_fits_the_best_one_still_starts_the_search():
    def run(trials, **keys):
        space = SearchSpace.from_dict({"knobs": KNOBS, **keys})
        return optimize(space, lambda c: {"overall_score": len(c.prompt) / 100}, trials, storage="sqlite:///s.db")

    first, second = run(6), run(1, template="photo of {animal}, {colour}, {place}")
    assert (second.study_name, [trial.params for trial in second.trials]) == ("study-2", [first.best_params])


@pytest.mark.parametrize(
    ("cause", "change"),
    [
        ("reference", lambda folder: paint("owl red").save(folder / "look.png")),
        ("workflow", lambda folder: write_json(folder / "flow.json", text_to_image(steps=9))),
        ("judge model", lambda folder: write_space(folder, judge={"model": "tests/stand-in-2"})),
    ],
)
def test_scores_that_cannot_be_compared_never_mix(command, study, project, cause, change):
    originals = {path: path.read_bytes() for path in project.iterdir()}
    study(3)
    change(project)
    assert f"another {cause} than zoo" in study(2).err
    assert (len(stored_trials(project)), len(stored_trials(project, "zoo-2"))) == (3, 2)
    assert (project / "studies" / "zoo" / "earlier" / "zoo" / "best.png").is_file()
    shown = command("optimize", "report").err
    assert ("Showing the study zoo-2" in shown, "for --study: zoo-1" in shown) == (True, True)
    assert command("optimize", "report", "--study", "zoo-1", "--json").json_lines[0]["trials"] == 3
    for path, content in originals.items():
        path.write_bytes(content)
    assert "Back to the earlier study zoo" in study(4).err
    assert len(stored_trials(project)) == 4


def test_moving_and_renaming_changes_nothing(command, study, project, tmp_path_factory, monkeypatch):
    study(2)
    moved = shutil.copytree(project, tmp_path_factory.mktemp("elsewhere") / "müde #1 100% füchse")
    (moved / "look.png").rename(moved / "other.png")
    write_json(moved / "flow.json", dict(reversed(text_to_image(seed=77).items())))
    monkeypatch.chdir(moved)
    with FakeComfy(tmp_path_factory.mktemp("second")) as server:
        result = command(
            "optimize", "--space", "zoo.yaml", "--reference", "other.png", "--server", server.url, "--trials", 3
        )
        assert ("Resuming zoo, which holds 2" in result.err, len(server.renders)) == (True, 1)


def test_a_study_of_format_1_opens_whole_and_goes_on(command, study, comfy, project):
    shutil.copytree(ROOT / "tests" / "study" / "format_1", project / "studies" / "zoo")
    (done,) = command("optimize", "report", "--json").json_lines
    assert (done["trials"], done["best"]["prompt"], done["best"]["score"]) == (4, "fox, green, city", 1)
    assert (project / "studies" / "zoo" / "report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 2 + 4
    assert (study(5, "--json").json_lines[-1]["trials"], len(comfy.renders)) == (5, 1)
