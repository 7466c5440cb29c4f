"""The editor's form of a winner: the user's own document where there is one, queueing exactly the winning values."""

import json
from pathlib import Path

import pytest
from PIL import Image

from bridge.request import Request
from bridge.workflow import Workflow
from bridge.workflow.graph import digest
from tests.support.editor import PACKS, add_node, case, connect, load, node_in, text_to_image_document
from tests.support.project import SHARED, all_bytes, study_names, write_json

WINNER = Request("a {{best quality}} fox", "dull", 77)
KEY = "s3cret-Zq81"
FOLDER = Path("studies/zoo")


def given_back(workflow, request=WINNER):
    """By way of the store, as results are made."""
    return Workflow.from_dict(json.loads(json.dumps(workflow.to_dict()))).for_the_editor(request)


def picture_digest(workflow):
    return digest(workflow.to_show(), workflow.wiring.image)


@pytest.mark.parametrize("path", sorted(PACKS.glob("*.ui.json")), ids=lambda path: path.name)
def test_an_editor_file_comes_back_with_its_layout_and_the_winning_values(path):
    original = json.loads(path.read_bytes())
    workflow = load(original)
    document = given_back(workflow)
    assert {node["id"]: node["pos"] for node in document["nodes"]} == {n["id"]: n["pos"] for n in original["nodes"]}
    assert picture_digest(load(document)) == digest(workflow.to_keep(WINNER), workflow.wiring.image)


@pytest.mark.parametrize("name", ["context-override-a", "detailer-combo-a", "self-saving-a", "wildcard-negative-a"])
def test_an_api_graph_is_laid_out_from_left_to_right(name):
    workflow = load(case(name))
    document = given_back(workflow)
    left = {node["id"]: node["pos"][0] for node in document["nodes"]}
    assert all(left[origin] < left[target] for _, origin, _, target, *_ in document["links"])
    assert len({tuple(node["pos"]) for node in document["nodes"]}) == len(left)
    again = load(document)
    assert (again.prompt, again.wiring) == (WINNER.prompt, workflow.wiring)


@pytest.mark.parametrize("path", sorted(SHARED.glob("workflows/[!t]*.*.json")), ids=lambda path: path.name)
def test_real_workflows_come_back(path):
    if "area_composition" in path.name:
        pytest.skip("it asks which prompt is meant")
    definitions = json.loads((SHARED / "workflows/object_info.json").read_bytes())
    original = json.loads(path.read_bytes())
    document = given_back(load(original, definitions))
    assert load(document, definitions).prompt == WINNER.prompt
    assert len(document.get("definitions", ())) == len(original.get("definitions", ()))


def test_seeds_are_held_and_notes_stay():
    document = text_to_image_document()
    node_in(document, 3)["widgets_values"][1] = "randomize"
    add_node(document, 20, "Note", ["Use 4 steps. See https://example.com/a1b2c3d4e5f6a7b8c9d0e1f2/notes"])
    add_node(document, 21, "easy globalSeed", [1, True, "randomize"])
    returned = given_back(load(document), Request("fox", seed=2**60 + 1, inputs={"3.cfg": 4.01}))
    assert node_in(returned, 3)["widgets_values"][:4] == [str(2**60 + 1), "fixed", 4, 4.01]
    assert node_in(returned, 20)["widgets_values"] == node_in(document, 20)["widgets_values"]
    assert node_in(returned, 21)["mode"] == 2


def test_a_prompt_that_the_editor_would_cut_gets_a_box_of_its_own():
    returned = given_back(load(text_to_image_document()), Request("half // half"))
    assert load(returned).prompt == "half // half"
    assert returned["nodes"][-1]["type"] == "PrimitiveStringMultiline"


def test_a_value_that_two_inputs_shared_is_changed_for_one_alone():
    document = text_to_image_document()
    add_node(document, 20, "PrimitiveNode", [512], ["INT"])
    for name in ("width", "height"):
        connect(document, 20, 5, name, "INT", is_widget=True)
    returned = given_back(load(document), Request("fox", inputs={"5.width": 768}))
    graph = load(returned).graph
    width, (box, _) = graph["5"]["inputs"]["width"], graph["5"]["inputs"]["height"]
    assert (width, graph[box]["inputs"]["value"]) == (768, 512)
    assert node_in(returned, 20)["widgets_values"] == [768, "fixed"]


HOSTED = {"Hosted": {"input": {"required": {"sampler": [["dpmpp_2m"]], "api_key": ["STRING"]}}}}


@pytest.mark.parametrize(
    ("class_type", "values", "more"),
    [
        ("Hosted", ["dpmpp_2m", KEY], {}),
        ("Hosted", ["dpmpp_2m", KEY], {"mode": 2}),
        ("Not installed", ["euler", KEY], {"mode": 4}),
        ("PrimitiveStringMultiline", [KEY], {}),
        ("PrimitiveNode", [KEY], {}),
        ("Note", [f"My key is {KEY}"], {}),
        ("Note", [f"Paste {KEY}a1b2c3d4e5f6g7h8i9j0 here"], {}),
        ("Note", [""], {"title": f"sk-{KEY}0123456789"}),
        ("Note", [""], {"properties": {"api_key": KEY}}),
    ],
)
def test_no_part_of_a_document_keeps_a_key(class_type, values, more):
    document = text_to_image_document()
    add_node(document, 20, class_type, values, **more)
    stored = load(document, HOSTED).to_dict()
    assert KEY not in json.dumps(stored)
    assert node_in(stored["document"], 20)["widgets_values"][:-1] == values[:-1]


def test_a_key_is_blanked_in_displays_and_in_the_servers_defaults():
    document = text_to_image_document()
    add_node(document, 20, "Hosted", ["dpmpp_2m", KEY])
    add_node(document, 21, "ShowText|pysssss", [[f"sent {KEY} twice"]])
    definitions = {
        "Hosted": {"input": {"required": {"sampler": [["dpmpp_2m"]], "api_key": ["STRING", {"default": KEY}]}}}
    }
    assert KEY not in json.dumps(load(document, definitions).to_dict())


def test_the_results_hold_the_latest_layout(study, project):
    document = text_to_image_document()
    node_in(document, 5)["widgets_values"] = [64, 64, 1]
    add_node(document, 20, "Note", [f"token: {KEY}"])
    for left in (10, 500):
        node_in(document, 3)["pos"] = [left, 0]
        write_json(project / "flow.json", document)
        assert study(2).code == 0
    returned = json.loads((FOLDER / "best_workflow.editor.json").read_bytes())
    assert returned == json.loads(Image.open(FOLDER / "best.png").info["workflow"])
    assert node_in(returned, 6)["widgets_values"] == [(FOLDER / "best_prompt.txt").read_text().strip()]
    assert (node_in(returned, 3)["pos"], study_names(project)) == ([500, 0], ["zoo"])
    assert KEY.encode() not in all_bytes(FOLDER)


def test_a_picture_brings_its_layout_along(study, comfy, project):
    write_json(project / "flow.json", text_to_image_document())
    study(1)
    workflow = Workflow.load(FOLDER / "best.png", lambda: comfy.get("/object_info", {})[1])
    assert node_in(workflow.for_the_editor(WINNER), 6)["pos"] == node_in(text_to_image_document(), 6)["pos"]


@pytest.mark.parametrize("is_stored_so", [False, True], ids=["new", "in an earlier study"])
def test_the_second_copy_that_newer_editors_save_keeps_neither_the_old_prompt_nor_a_key(is_stored_so):
    document = text_to_image_document()
    node_in(document, 6)["widgets_values_named"] = {"text": (old := node_in(document, 6)["widgets_values"][0])}
    add_node(document, 20, "Paid", [KEY], [], widgets_values_named={"api_key": KEY})
    stored = load(document, {"Paid": {"input": {"required": {"api_key": ["STRING"]}}}}).to_dict()
    assert KEY not in json.dumps(stored)
    if is_stored_so:
        node_in(stored["document"], 20)["widgets_values_named"] = {"api_key": KEY}
    result = json.dumps(Workflow.from_dict(stored).for_the_editor(WINNER))
    assert KEY not in result
    assert old not in result
