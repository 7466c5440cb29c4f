import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from bridge.shipped import SHIPPED
from bridge.space.loading import shipped_spaces
from comfy_nodes.common.pictures import open_picture
from optimizer import SearchSpace
from tests.support.project import KNOBS, stored_trials, text_to_image, write_json, write_space
from tests.support.stand_ins import paint


def test_help_loads_nothing_heavy():
    script = "import sys, optimizer.cli; print(*{'optuna', 'pydantic', 'httpx', 'numpy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_the_demo_finds_its_reference_and_resumes(command, tmp_path):
    first = command("optimize", "--space", "demo.yaml", "--trials", 2)
    assert "stand-in" in first.err
    assert "orange cat next to a snowman, night sky background" in first.out
    assert command("optimize", "--space", "demo.yaml", "--trials", 3, "--json").json_lines[0]["trial"] == 2
    assert stored_trials(tmp_path, "demo", "demo")[0].value > 0.85


def test_a_run_reads_the_reference_first_and_starts_on_the_seed(study, comfy):
    events = study(4, "--seed", 9, "--json").json_lines
    assert {body["class_type"] for body in comfy.posts[0].values()} == {"LoadImage", "CalibratorQuestions"}
    assert ([event["event"] for event in events], events[0]["score"]) == (["trial"] * 4 + ["done"], 1)
    assert [render["seed"] for render in comfy.renders] == [9, 10, 11, 12]  # The first is right, so seeds are left.
    assert {render["negative"] for render in comfy.renders} == {"blurry"}


def test_the_best_picture_of_a_batch_is_kept(study, comfy, project):
    write_json(project / "flow.json", text_to_image(batch=3))
    comfy.draw = lambda prompt, seed: paint(prompt if seed == 12346 else "nothing")
    assert study(1, "--json").json_lines[0]["score"] == 1
    assert paint("fox, green, city").tobytes() == open_picture(project / "studies" / "zoo" / "best.png").tobytes()


def test_check_renders_and_writes_nothing(command, comfy, project):
    result = command("optimize", "check", "--space", "zoo.yaml", "--server", comfy.url)
    assert "3 knobs, 80 combinations" in result.out
    assert "animal: fox" in result.out
    assert result.code == 0
    assert comfy.renders == []
    assert not (project / "studies").exists()


@pytest.mark.parametrize(
    ("knob", "message"),
    [
        ({"options": ["euler", "eular"], "input": "KSampler.sampler_name"}, "is eular"),
        ({"range": [1, 200], "step": 1, "input": "3.cfg"}, "outside 0 to 100"),
    ],
)
def test_a_value_that_a_node_would_refuse_is_found_before_any_render(study, comfy, project, knob, message):
    write_space(project, knobs={"animal": ["fox"], "setting": knob})
    assert message in study(5).err
    assert comfy.posts == []


def test_judge_ranks_pictures_and_keeps_their_order_in_json(command, project):
    paint("owl red city").save("far.png")
    flags = "judge", "--space", "zoo.yaml", "far.png", "look.png"
    far, same = command("optimize", *flags, "--json").json_lines
    assert far["overall_score"] < same["overall_score"] == 1
    assert [line.split()[1] for line in command("optimize", *flags).out.splitlines()] == [
        "picture",
        "look.png",
        "far.png",
    ]


@pytest.mark.parametrize("preset", shipped_spaces())
def test_init_writes_each_preset_and_never_overwrites(command, preset):
    assert command("optimize", "init", "--preset", preset).code == 0
    written = SearchSpace.load(Path(f"{preset}.yaml").resolve())
    assert (written.knobs, written.reference) == (
        SearchSpace.load(SHIPPED / f"{preset}.yaml").knobs,
        SHIPPED / f"{preset}_reference.png" if preset in ("demo", "sketch") else None,
    )
    Path(f"{preset}.yaml").write_text("mine")
    assert (command("optimize", "init", "--preset", preset).code, Path(f"{preset}.yaml").read_text()) == (2, "mine")


def test_init_turns_a_workflows_phrases_into_knobs(command, comfy, project):
    prompt = 'masterpiece, (a fox, "sly":1.2), 猫: no #1, soft light. f/1.8 {lens} <lora:ink:0.8>'
    graph = text_to_image()
    graph["6"]["inputs"]["text"] = prompt
    write_json(project / "flow.json", graph)
    assert command("optimize", "init", "sub/mine.yaml", "--workflow", "flow.json", "--server", comfy.url).code == 0
    space = SearchSpace.load("sub/mine.yaml")
    assert (list(space.knobs), space.workflow.resolve()) == (["subject", "猫", "lighting", "f"], project / "flow.json")
    assert space.candidate({name: values[0] for name, values in space.params.items()}).prompt == prompt


def test_init_says_when_the_prompt_names_a_missing_word_list(command, comfy, project):
    graph = text_to_image()
    graph["6"]["inputs"]["text"] = "a fox, __rooms__"
    write_json(project / "flow.json", graph)
    result = command("optimize", "init", "mine.yaml", "--workflow", "flow.json", "--server", comfy.url)
    assert result.code == 0
    assert "knobs.setting: __rooms__ has no options" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--space absent.yaml", "no space file absent.yaml"),
        ("--space zoo.yaml --trials 0", "trials is 0"),
        ("--space zoo.yaml --target 85", "target is 85"),
        ("--space zoo.yaml --reference absent.png", "absent.png does not exist"),
        ("--space zoo.yaml --workflow look.png", "look.png holds no workflow"),
        ("--space zoo.yaml --storage mysql://me:s3cret@db/x", "must be sqlite:///"),
        ("--space demo.yaml --server 127.0.0.1:1", "uses no server"),
        ("--space zoo.yaml --reference look.png --reference other.png", "other.png does not exist"),
        ("--space demo.yaml --space zoo.yaml", "--space is given 2 times"),
        ("check --space zoo.yaml --workflow a.json --workflow flow.json", "--workflow is given 2 times"),
        ("judge --space zoo.yaml --reference a.png --reference look.png look.png", "a.png does not exist"),
        ("--json report", "Put the flags after `report`"),
        ("report", "There is no study"),
        ("dashboard --storage sqlite:///absent.db", "There is no study at"),
        ("judge --space zoo.yaml flow.json", "flow.json cannot be read as a picture"),
    ],
)
def test_bad_input_is_a_message_and_exit_code_2(command, project, arguments, message):
    before = set(project.iterdir())
    result = command("optimize", *arguments.split())
    assert result.code == 2
    assert message in result.err
    assert "s3cret" not in result.err
    assert set(project.iterdir()) == before


def test_a_study_name_stays_inside_the_studies_folder(command, study, project):
    assert study(1, "--study", "../out: 'x'").code == 0
    assert [path.parent.parent.name for path in project.rglob("study.db")] == ["studies"]
    assert command("optimize", "report", "--json").json_lines[0]["study"] == "../out: 'x'"


def test_every_command_takes_the_model_of_the_workflows_judge_node(command, comfy, project, local_models):
    judge = {"model": "tests/stand-in-own", "axes": "animal", "generated_image": ["8", 0]}
    write_json(project / "flow.json", text_to_image() | {"1": {"class_type": "QwenVLImageJudge", "inputs": judge}})
    write_space(project, judge={"where": "local"})
    paint("fox animal=fox;").save("look.png")
    flags = "--workflow", "flow.json", "--reference", "look.png", "--server", comfy.url
    assert command("optimize", "judge", "--space", "zoo.yaml", "look.png").code == 0
    assert command("optimize", "--space", "zoo.yaml", "--trials", 1, *flags).code == 0
    (report,) = command("agent-bridge", "--prompt", "fox", "--local-judge", *flags).json_lines
    assert list(report["axes"]) == ["animal", "likeness"]
    assert [loaded.vision.weights for loaded in local_models] == ["tests/stand-in-own"]


def test_flags_override_the_spaces_judge(study, comfy, local_models):
    assert study(1, "--judge", "tests/stand-in-2", "--judge-where", "local").code == 0
    assert [loaded.vision.weights for loaded in local_models] == ["tests/stand-in-2"]
    assert comfy.posts == comfy.render_posts


def test_a_pick_is_the_winner_from_then_on(command, study, project):
    prompt = study(3, "--json").json_lines[2]["prompt"]
    assert "Your pick" in command("optimize", "pick", 2).out
    assert (project / "studies" / "zoo" / "best_prompt.txt").read_text() == f"{prompt}\n"
    assert study(4, "--json").json_lines[-1]["best"]["trial"] == 2
    assert "has no finished trial 9" in command("optimize", "pick", 9).err


def test_without_trials_a_run_stops_by_itself_and_says_how_good_the_match_is(command, comfy, project):
    result = command("optimize", "--space", "zoo.yaml", "--server", comfy.url)
    assert "It stopped because no more is likely to be gained." in result.out
    assert "Best picture: 1.00, a close match" in result.out
    assert len(comfy.renders) <= 2


def test_a_space_that_cannot_describe_its_reference_is_not_ready_and_ends_poor(command, study, comfy, project):
    paint("green city animal=fish;").save("look.png")
    checked = command("optimize", "check", "--space", "zoo.yaml", "--server", comfy.url)
    assert "Add a fitting option to animal" in checked.out
    assert "Ready" not in checked.out
    result = study(3)
    assert result.code == 0
    assert "a poor match" in result.out
    assert "a poor match" in (project / "studies" / "zoo" / "report.html").read_text(encoding="utf-8")


def test_one_knob_sets_several_inputs_and_its_value_is_on_the_trials_line(study, comfy, project):
    write_space(project, knobs={"animal": ["fox"], "both": {"options": [4], "input": ["3.cfg", "KSampler.steps"]}})
    assert "[3.cfg=4 KSampler.steps=4] fox" in study(1).out
    assert (comfy.renders[0]["cfg"], comfy.renders[0]["steps"]) == (4, 4)


def test_match_overrides_the_space(study, project):
    paint("owl, red, beach").save("look.png")
    write_space(project, knobs={"subject": KNOBS["animal"], "colors": KNOBS["colour"]})
    assert study(1, "--match", "style", "--json").json_lines[0]["prompt"] == "cat, red"


def test_a_black_render_is_a_failure_and_no_score(study, comfy, project):
    comfy.draw = lambda prompt, seed: Image.new("RGB", (512, 512))
    result = study(5)
    assert (result.code, [trial.value for trial in stored_trials(project)]) == (1, [None] * 3)
    assert "drew a black picture" in result.err


def test_identical_renders_are_pointed_out_once(study, comfy):
    comfy.draw = lambda prompt, seed: paint("a teapot")
    assert study(4).err.count("ignores what differs in their prompts") == 1
