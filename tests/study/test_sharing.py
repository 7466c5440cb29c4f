"""Studies in one folder pay for no render twice."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

import optimizer
from tests.support.fake_comfy import wait_until
from tests.support.fake_nodes import STAND_IN
from tests.support.project import (
    KNOBS,
    all_bytes,
    pictures_of,
    spawn,
    stored_trials,
    text_to_image,
    write_json,
    write_space,
)
from tests.support.stand_ins import paint


def repeats(comfy):
    return [render for render, times in Counter(map(str, comfy.renders)).items() if times > 1]


def test_a_second_study_copies_the_renders_and_outlasts_the_first(study, comfy, project):
    study(3)
    done = study(3, "--study", "twin", "--json").json_lines[-1]
    assert (done["trials"], done["best"]["score"], repeats(comfy)) == (3, 1, [])
    assert done["shared_renders"] == 6 - len(comfy.renders) > 0
    first = stored_trials(project, "twin", "twin")[0]
    assert first.user_attrs["carried_from"] == "zoo #0"

    shutil.rmtree("studies/zoo")
    assert all(path.is_file() for path in pictures_of(project, first, "twin"))
    assert study(1, "--study", "third", "--json").json_lines[-1]["shared_renders"] == 1


def test_a_deleted_studys_words_are_forgotten(study, project):
    write_space(project, knobs={"animal": ["axolotl"]})
    study(1)
    shutil.rmtree("studies/zoo")
    write_space(project)
    study(1)
    assert b"axolotl" not in all_bytes(project / "studies")


@pytest.mark.parametrize(
    "change",
    [
        lambda project, comfy: write_json(project / "flow.json", text_to_image(cfg=3)),
        lambda project, comfy: write_space(project, seed=9),
        lambda project, comfy: write_space(project, negative="ugly"),
        lambda project, comfy: write_space(project, knobs=KNOBS | {"cfg": {"options": ["2"], "input": "3.cfg"}}),
        lambda project, comfy: comfy.models["checkpoints"]["tiny.safetensors"].update(modified=9),
        lambda project, comfy: pictures_of(project, stored_trials(project)[0])[0].write_bytes(b"cut short"),
    ],
    ids=["workflow", "seed", "negative", "input", "model", "damaged picture"],
)
def test_a_render_that_might_differ_is_made_anew(study, comfy, project, change):
    study(1)
    change(project, comfy)
    assert study(1, "--study", "other", "--json").json_lines[-1]["shared_renders"] == 0
    assert len(comfy.renders) == 2


def test_what_makes_the_same_graph_is_the_same_render(study, comfy, project):
    study(1)
    write_space(project, negative="blurry", judge={"model": STAND_IN, "where": "local"})
    assert study(1, "--study", "other").code == 0
    assert len(comfy.renders) == 1
    study(1, "--study", "third", "--fresh")
    assert len(comfy.renders) == 2


def test_studies_from_before_the_notes_share_too_wherever_their_folder_is_moved(study, comfy, project, monkeypatch):
    study(1)
    shutil.rmtree("studies/.renders")
    study(1, "--study", "second")
    shutil.copytree(project, moved := project.with_name(f"{project.name} moved"))
    shutil.rmtree("studies")
    monkeypatch.chdir(moved)
    study(1, "--study", "third")
    assert len(comfy.renders) == 1


def test_runs_side_by_side_wait_for_each_others_render(comfy, project):
    comfy.render_seconds = 1
    runs = [
        spawn(project, "--space", "zoo.yaml", "--server", comfy.url, "--trials", 2, "--study", name) for name in "abc"
    ]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 3, outputs
    assert repeats(comfy) == []


def test_the_render_of_a_killed_run_is_collected_by_whichever_study_wants_it(study, comfy, project):
    comfy.render_seconds = 0.5
    with spawn(project, "--space", "zoo.yaml", "--server", comfy.url, "--trials", 1) as killed:
        wait_until(lambda: comfy.render_posts)
        killed.kill()
    assert [study(1, *flags).code for flags in (["--study", "other"], [])] == [0, 0]
    assert len(comfy.renders) == 1


def test_earlier_renders_show_which_word_draws_the_reference(study, comfy, project):
    animals = KNOBS["animal"]
    comfy.draw = lambda prompt, seed: paint(animals[animals.index(prompt) - 2])  # It mishears every word.
    write_space(project, knobs={"animal": animals})
    study(5, "--sampler", "random")
    paint("owl").save("owl.png")
    firsts = [
        study(1, "--reference", "owl.png", "--json", *flags).json_lines[0]
        for flags in (["--study", "a"], ["--study", "b", "--fresh"])
    ]
    assert [(first["prompt"], first["score"] > 0.9) for first in firsts] == [("seal", True), ("owl", False)]


@pytest.mark.usefixtures("local_models")
class TestRenderFunctions:
    def calibrate(self, look, name, **keywords):
        def render(prompt, *_):
            self.prompts.append(prompt)
            return paint("a citrus a lemon" if "lemon" in prompt else "mosaic" if "voxel" in prompt else "nothing")

        self.prompts = []
        keywords = {"judge": STAND_IN, "storage": "sqlite:///a.db", "study": name, "trials": 1} | keywords
        return optimizer.calibrate(paint(look), render, **keywords)

    def test_they_share_only_under_one_name(self):
        names = [None, None, "sdxl", "sdxl", "flux"]
        shared = [
            self.calibrate("subject=a fox;", str(at), generator=name).shared_renders for at, name in enumerate(names)
        ]
        assert shared == [0, 0, 0, 1, 0]

    def test_a_draft_passes_over_a_phrase_that_the_generator_is_known_to_ignore(self):
        look = "subject=a citrus|a lemon;"
        self.calibrate(look, "first", generator="mine", trials=3)
        assert self.prompts[0].startswith("a citrus")
        assert self.calibrate(f"{look} big", "second", generator="mine").prompt.startswith("a lemon")

    def test_a_draft_gains_the_word_that_is_known_to_draw_its_look(self):
        self.calibrate("voxel art", "first", generator="mine", space={"knobs": {"medium": ["voxel art"]}})
        assert self.calibrate("mosaic", "second", generator="mine", match="style", trials=2).prompt == "voxel art"
        assert Path("studies/second/report.html").is_file()
