"""What a user can do in the panel, by its requests."""

import json
import threading

from tests.support.editor import node_in
from tests.support.fake_comfy import wait_until
from tests.support.fake_nodes import STAND_IN
from tests.support.panel import LOOK, PanelUser, serve_panel
from tests.support.project import all_bytes, study_names, write_json
from tests.support.stand_ins import paint

KEY = "s3cret-Zq81"


def winner(study):
    return next(trial for trial in study["view"]["trials"] if trial["number"] == study["view"]["winner"])


def test_a_study_runs_and_its_winner_goes_onto_the_canvas(user):
    assert user.start() == {}
    study = user.finished()
    assert winner(study)["prompt"] == LOOK
    document = user.ask("apply", trial=winner(study)["number"])["document"]
    assert node_in(document, 6)["widgets_values"] == [LOOK]
    assert node_in(document, 3)["widgets_values"][:2] == [12345, "fixed"]
    assert user.ask("picture", id=winner(study)["picture"], size="large")["url"].startswith("data:image/jpeg")


def test_the_judge_drafts_where_no_space_is_chosen_and_grown_knobs_take_options(user, comfy):
    comfy.draw = lambda prompt, seed: paint("a fox" if "fox" in prompt else "nothing")
    user.start("subject=a fox;", space=None)
    study = user.finished()
    assert "a fox" in winner(study)["prompt"]
    assert (user.folder / "studies" / "look" / "space.yaml").is_file()
    for knob in study["knobs"]:
        assert user.ask("add option", knob=knob["name"], option="velvet") == {}
    user.wait_for(lambda state: all("velvet" in str(knob) for knob in state["study"]["knobs"]))


def test_a_pick_and_a_preference_change_the_results(user):
    user.start("seal, red")
    study = user.finished(2)
    best = study["view"]["winner"]
    other = next(trial["number"] for trial in study["view"]["trials"] if trial["number"] != best)
    summary = user.folder / "studies" / "look" / "summary.json"
    user.ask("pick", trial=other)
    assert json.loads(summary.read_bytes())["best"]["trial"] == other
    user.ask("prefer", winner=best, loser=other)
    assert json.loads(summary.read_bytes())["best"]["trial"] == best
    assert "no finished trial 99" in user.ask("pick", trial=99)["error"]


def hold_renders(comfy):
    """No render ends before the returned event is set, so the run outlasts the test's requests on any machine."""
    released, draw = threading.Event(), comfy.draw
    comfy.draw = lambda *given: released.wait(60) and draw(*given)
    return released


def test_knobs_are_locked_and_reworded_while_it_runs(user, comfy):
    released = hold_renders(comfy)
    user.start("seal, red")
    user.wait_for(lambda state: "study" in state)
    assert (
        user.ask("lock", knob="colour", value=2)
        == user.ask("add option", knob="animal", option="seal", replaces=0)
        == {}
    )
    released.set()
    study = user.finished(2)
    animals, colours = ({one["text"]: one["is_allowed"] for one in knob["values"]} for knob in study["knobs"])
    assert (animals["cat"], animals["seal"], colours) == (False, True, {"red": False, "green": False, "blue": True})
    assert "seal, blue" in [render["prompt"] for render in comfy.renders]
    assert study_names(user.folder, "look") == ["look"]
    assert "last option" in user.ask("allow", knob="colour", value=2, is_allowed=False)["error"]


def test_a_restart_ends_the_child_and_the_study_goes_on_with_its_own_workflow(user, comfy):
    user.canvas["graph"]["10"] = {"class_type": "HostedRetouch", "inputs": {"image": ["8", 0], "api_key": KEY}}
    user.canvas["graph"]["9"]["inputs"]["images"] = ["10", 0]
    comfy.render_seconds = 60
    user.start()
    wait_until(lambda: comfy.render_posts and comfy.running)
    user.panel.close()
    wait_until(lambda: not comfy.running, 10)
    comfy.render_seconds = 0

    user.panel = serve_panel(comfy)
    user.ask("refresh")
    before = len(user.finished(0)["view"]["trials"])
    user.canvas["graph"]["3"]["inputs"]["steps"] = 30
    user.ask("continue")
    user.finished(before + 1)
    assert (study_names(user.folder, "look"), {render["steps"] for render in comfy.renders}) == (["look"], {1})
    assert comfy.render_posts[-1]["10"]["inputs"]["api_key"] == KEY
    assert KEY.encode() not in all_bytes(user.folder)


def test_a_study_goes_on_in_a_terminal_and_back(user, comfy, command, monkeypatch):
    comfy.draw = lambda prompt, seed: paint("a fox" if "fox" in prompt else "nothing")
    user.start("subject=a fox; object=a lemon;", space=None)
    done = len(user.finished()["view"]["trials"])
    monkeypatch.chdir(user.folder)
    for more, flags in enumerate((["--study", "look"], ["--space", "studies/look/space.yaml"]), 1):
        result = command("optimize", *flags, "--server", comfy.url, "--trials", done + more)
        assert f"Resuming look, which holds {done + more - 1}" in result.err

    paint(LOOK).resize((2000, 2000), 0).save("big.png")  # The study keeps a smaller copy.
    flow = write_json(user.folder / "flow.json", user.canvas["graph"])
    flags = ["--space", "zoo.yaml", "--reference", "big.png", "--workflow", flow, "--judge", STAND_IN, "--trials", 1]
    assert command("optimize", *flags, "--server", comfy.url).code == 0
    for file in ("big.png", "flow.json", "zoo.yaml"):
        (user.folder / file).unlink()
    user.ask("show", study=None)
    listed = user.wait_for(lambda state: len(state.get("studies", ())) == 2)["studies"]
    user.ask("show", study=listed[0]["key"])
    user.wait_for(lambda state: "study" in state)
    user.ask("continue")
    assert (user.finished(2)["view"]["name"], study_names(user.folder)) == ("zoo", ["zoo"])


def test_a_question_about_the_wiring_is_answered_by_position(user, comfy):
    graph = user.canvas["graph"]
    graph["13"], graph["18"] = (
        graph["3"] | {"inputs": graph["3"]["inputs"] | {"steps": 2}},
        graph["8"] | {"inputs": {"samples": ["13", 0], "vae": ["4", 2]}},
    )
    graph["19"] = {"class_type": "SaveImage", "inputs": {"images": ["18", 0], "filename_prefix": "other"}}
    user.start()
    question = user.wait_for(lambda state: "question" in state)["question"]
    assert [choice["node"] for choice in question["choices"]] == ["9", "19"]
    assert "no longer open" in user.ask("answer", choices=[2])["error"]
    user.ask("answer", choices=[1])
    user.finished()
    assert {render["steps"] for render in comfy.renders} == {2}


def test_users_see_nothing_of_each_other(user, comfy):
    released = hold_renders(comfy)
    other = PanelUser(user.panel, comfy, "other")
    user.start(name="private.png")
    study = user.wait_for(lambda state: "study" in state)["study"]
    assert "running on this ComfyUI already" in other.start()["error"]
    assert other.ask("stop") == {}
    for kind, details in [
        ("show", {}),
        ("picture", {"id": study["view"]["reference"], "size": "small"}),
        ("pick", {"trial": 0}),
    ]:
        assert "no longer" in other.ask(kind, study=study["key"], **details)["error"]
    assert "private" not in json.dumps(other.state)
    released.set()
    assert "asked to" not in user.finished()["stop_reason"]


def test_bad_input_is_explained_and_stays_in_the_users_folder(user, comfy):
    assert "cannot be read as a picture" in user.upload(b"AAAA", "look.png")["error"]
    assert "no longer there" in user.start(references=["0" * 16])["error"]
    assert "is not a ComfyUI workflow" in user.start(canvas={"graph": {}, "document": {}})["error"]
    user.canvas["graph"]["4"]["inputs"]["ckpt_name"] = "gone.safetensors"
    user.start(name="..\\../../evil.png")
    assert "ckpt_name is gone.safetensors" in user.wait_for(lambda state: "error" in state)["error"]
    assert [path.relative_to(user.folder).parts[0] for path in comfy.folder.parent.rglob("evil.*")] == ["references"]
