"""Reading the editor's format: every saved value is accounted for, or the reading stops."""

import random

import pytest

from bridge.workflow.editor.dynamic_text import as_queued, as_typed
from comfy_nodes.common.errors import WorkflowError
from tests.support.editor import add_node, case, connect, load, node_in, text_to_image_document

SAMPLER = {"seed": 5, "steps": 4, "cfg": 6.0, "sampler_name": "euler", "scheduler": "normal", "denoise": 1.0}


def sampler_saved_as(*values):
    document = text_to_image_document()
    node_in(document, 3)["widgets_values"] = list(values)
    return document


def through(values, definition, **more):
    """The inputs of a node with these saved values, put between the decoder and the saver."""
    document = text_to_image_document()
    add_node(document, 20, "Filter", values, ["IMAGE"], **more)
    connect(document, 8, 20, "image", "IMAGE")
    connect(document, 20, 9, "images", "IMAGE")
    inputs = load(document, {"Filter": definition}).graph["20"]["inputs"]
    return {name: value for name, value in inputs.items() if name != "image"}


@pytest.mark.parametrize("after_the_seed", [["randomize"], [None], [True], []])
def test_whatever_follows_a_seed_shifts_nothing(after_the_seed):
    inputs = load(sampler_saved_as(5, *after_the_seed, 4, 6.0, "euler", "normal", 1.0)).graph["3"]["inputs"]
    assert {name: inputs[name] for name in SAMPLER} == SAMPLER


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ([5, "fixed", 4, 6.0, "euler", "normal", 1.0, 0.5], "no input for 1 of its saved values"),
        (["Sample", 5, "fixed", 4, 6.0, "euler", "normal", 1.0], "saved for seed is not of its kind"),
        ([5, "fixed", 6.0, "euler", "normal", 1.0], "saved for cfg is not of its kind"),
    ],
)
def test_values_that_cannot_be_placed_stop_the_reading(values, problem):
    with pytest.raises(WorkflowError, match=rf"(?s)flow\.json.*KSampler \(node 3\): .*{problem}.*Export \(API\)"):
        load(sampler_saved_as(*values))


def test_a_doubtful_node_that_the_picture_does_not_need_stops_nothing():
    document = text_to_image_document()
    node_in(document, 9)["widgets_values"] = ["mine", 100]
    assert load(document).wiring.image == ("8", 0)


@pytest.mark.parametrize(
    ("inputs", "values", "expected"),
    [
        ({"tiled": ["BOOLEAN", {"label_off": "whole"}]}, ["whole"], {"tiled": False}),
        ({"tiled": ["BOOLEAN"]}, ["disable"], {"tiled": False}),
        ({"size": ["STRING"]}, [1024], {"size": "1024"}),
        ({"name": [["a", "b"]]}, [{"content": "b", "image": None}, "[none]"], {"name": "b"}),
        ({"text": ["STRING", {"multiline": True}]}, ["ink", [False, True]], {"text": "ink"}),
        ({"styles": ["STYLE_LIST"], "n": ["INT"]}, ["ink,oil", 3], {"styles": "ink,oil", "n": 3}),
        ({"file": [["a"], {"remote": {}, "image_upload": True}]}, ["a", False, "refresh", "image"], {"file": "a"}),
    ],
)
def test_what_packs_save_is_understood(inputs, values, expected):
    assert through(values, {"input": {"required": inputs}}) == expected


def test_a_line_of_status_is_no_value():
    definition = {"input": {"required": {"n": ["INT"]}, "hidden": {"id": "UNIQUE_ID"}}}
    assert through([3, "width: 64"], definition) == {"n": 3}


def test_values_that_a_node_names_itself_go_by_those_names():
    found = through([{"version": 1}, "ink"], {}, properties={"__lm_widget_ids": ["meta", "text"]})
    assert found["text"] == "ink"


def with_broadcasts(*limits):
    """The sampler's model comes from two broadcasts: first of the checkpoint's, then of a LoRA's."""
    document = text_to_image_document()
    node_in(document, 3)["inputs"][0]["link"] = None
    node_in(document, 3)["color"] = "red"
    add_node(document, 10, "Power Lora Loader (rgthree)", outputs=["MODEL"])
    for number, source, properties in zip((20, 21), (4, 10), limits, strict=True):
        add_node(document, number, "Anything Everywhere", properties={"ue_properties": properties}, color="blue")
        connect(document, source, number, "anything", "MODEL")
    return load(document).graph["3"]["inputs"].get("model")


@pytest.mark.parametrize(
    ("limits", "model"),
    [
        (({}, {}), None),
        (({}, {"title_regex": "Sampler"}), ["10", 0]),
        (({}, {"title_regex": "Sampler", "title_regex_invert": True}), ["4", 0]),
        (({"priority": 99}, {"input_regex": "model"}), ["4", 0]),
        (({}, {"color_restricted": 1}), ["4", 0]),
        (({}, {"color_restricted": 2}), ["10", 0]),
        (({}, {"group_restricted": 1}), ["4", 0]),
    ],
)
def test_broadcasts_keep_to_their_limits(limits, model):
    assert with_broadcasts(*limits) == model


def test_prompts_and_seeds_are_broadcast_by_the_names_of_inputs():
    document = text_to_image_document()
    sampler = node_in(document, 3)
    sampler["inputs"][1]["link"] = sampler["inputs"][2]["link"] = None
    sampler["inputs"] += [{"name": name, "type": "INT", "widget": {}, "link": None} for name in ("seed", "steps")]
    add_node(document, 20, "Prompts Everywhere")
    connect(document, 6, 20, "+ve", "CONDITIONING")
    connect(document, 7, 20, "-ve", "CONDITIONING")
    add_node(document, 21, "Seed Everywhere", [9, "fixed"], ["INT"])
    inputs = load(document).graph["3"]["inputs"]
    assert [inputs[name] for name in ("positive", "negative", "seed", "steps")] == [["6", 0], ["7", 0], ["21", 0], 4]


def test_each_use_of_a_group_node_has_its_own_values():
    document = case("group-node-b")
    node_in(document, 6)["widgets_values"] = ["an owl", 2.5]
    graph = load(document).graph
    assert graph["6:0"]["inputs"] == {"text": "an owl", "clip": ["4", 1]}
    assert graph["6:1"]["inputs"] == {"guidance": 2.5, "conditioning": ["6:0", 0]}


def test_a_group_node_with_other_values_than_widgets_stops_the_reading():
    document = case("group-node-b")
    node_in(document, 6)["widgets_values"].append(7)
    with pytest.raises(WorkflowError, match=r"Words \(node 6\): it has 3 saved values for 2 widgets"):
        load(document)


def test_a_workflow_with_everything_muted_is_named_so():
    document = text_to_image_document()
    with pytest.raises(WorkflowError, match="no node that is switched on"):
        load(document | {"nodes": [node | {"mode": 2} for node in document["nodes"]]})


@pytest.mark.parametrize(
    ("typed", "queued"),
    [
        ("{{best}} {a {b|c}|d}", "best a b"),
        (r"\{a\|b\} (c\) | d", r"{a|b} (c\) | d"),
        ("a /* b */c // d\ne", "a c \ne"),
    ],
)
def test_a_prompt_box_is_read_as_the_editor_queues_it(typed, queued):
    assert as_queued(typed) == queued


def test_a_text_that_can_be_typed_is_queued_unchanged():
    rng = random.Random(0)
    texts = ["".join(rng.choices("a {}|\\/*", k=8)) for _ in range(500)]
    typed = {text: as_typed(text) for text in texts if as_typed(text) is not None}
    assert len(typed) > 200
    assert all(as_queued(typed[text]) == text for text in typed)


def test_values_that_are_saved_by_name_outlast_a_change_of_their_order():
    definition = {"input": {"required": {"seed": ["INT"], "new": ["INT", {"default": 9}], "b": ["INT"], "a": ["INT"]}}}
    named = {"a": 1, "b": 2, "seed": 3, "control_after_generate": "randomize"}
    inputs = through(list(named.values()), definition, widgets_values_named=named)
    assert inputs == {"seed": 3, "new": 9, "b": 2, "a": 1}


def test_a_named_value_without_an_input_stops_the_reading():
    with pytest.raises(WorkflowError, match="no input for 1 of its saved values"):
        through([1, 2], {"input": {"required": {"a": ["INT"]}}}, widgets_values_named={"gone": 1, "a": 2})
