import json
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from bridge.drafting.aspects import ASPECTS
from bridge.drafting.backdrop import has_backdrop, is_plain
from bridge.drafting.document import as_yaml
from bridge.drafting.embedded import embedded_prompt
from bridge.drafting.habits import habits_of
from bridge.drafting.length import fits
from bridge.request import Request
from bridge.sketch import draw
from bridge.space.dialects import DRAFTED_KNOBS
from bridge.workflow import Workflow
from comfy_nodes.common.errors import SpaceError
from optimizer import SearchSpace
from tests.support.project import text_to_image, write_json

KNOBS = {"medium": ["linocut"], "subject": ["a fox"], "setting": ["a wood"]}


def load(graph):
    return Workflow.load(write_json(Path("flow.json"), graph), dict)


def first_prompt(space):
    return space.candidate({name: values[0] for name, values in space.params.items()})


@pytest.mark.parametrize(
    ("dialect", "prompt"),
    [
        ("phrases", "ohwx, a fox, in a wood, linocut"),
        ("tags", "ohwx, a fox, a wood, linocut"),
        ("prose", "ohwx. The picture shows a fox, in a wood. The medium is linocut."),
    ],
)
def test_a_dialect_orders_and_words_the_knobs(dialect, prompt):
    assert first_prompt(SearchSpace.from_dict({"dialect": dialect, "prefix": "ohwx", "knobs": KNOBS})).prompt == prompt


def test_json_stays_json_whatever_the_options_hold():
    knobs = KNOBS | {"lettering": ['a "b" \\ c']}
    caption = json.loads(
        first_prompt(SearchSpace.from_dict({"dialect": "json", "prefix": '"x"', "knobs": knobs})).prompt
    )
    assert caption["high_level_description"].endswith('The text reads "a "b" \\ c".')


@pytest.mark.parametrize("dialect", ["phrases", "tags", "prose", "json"])
@pytest.mark.parametrize("knob", [name for name in ASPECTS if name not in KNOBS])
def test_a_new_knob_keeps_every_earlier_render(dialect, knob):
    space = SearchSpace.from_dict({"dialect": dialect, "open": True, "knobs": KNOBS})
    larger = space.with_growth({knob: ["xyz", ""]})
    assert larger.respell(first_prompt(space)).params[knob] == ""
    assert "xyz" in first_prompt(larger).prompt


def test_every_aspect_has_its_wording():
    assert sorted(ASPECTS) == sorted(DRAFTED_KNOBS)


def test_only_clip_limits_the_length():
    knobs = {f"k{number}": ["one two three four five"] for number in range(14)}
    assert [fits(SearchSpace.from_dict({"dialect": d, "knobs": knobs})) for d in ("phrases", "prose")] == [False, True]


@pytest.mark.parametrize(
    ("name", "dialect", "has_negative"),
    [
        ("sdxl_simple", "phrases", True),
        ("sd15_lora", "tags", True),
        ("sd35_simple", "prose", True),
        ("flux_schnell", "prose", False),
        ("z_image_turbo", "prose", False),
        ("krea2_turbo", "prose", False),
        ("ideogram4", "json", False),
    ],
)
def test_real_workflows_tell_their_dialect(shared, name, dialect, has_negative):
    habits = habits_of(Workflow.load(shared / "workflows" / f"{name}.api.json", dict))
    assert (habits.dialect, habits.negative is not None) == (dialect, has_negative)


def test_triggers_and_quality_words_are_kept_and_the_old_scene_is_not():
    graph = text_to_image()
    graph["6"]["inputs"]["text"] = "masterpiece, inkpunk style, a photo of ohwx on a beach, soft light, <lora:x:0.7>"
    graph["10"] = {
        "class_type": "LoraLoaderModelOnly",
        "inputs": {"lora_name": "Inkpunk_v2.safetensors", "model": ["4", 0]},
    }
    graph["3"]["inputs"]["model"] = ["10", 0]
    assert habits_of(load(graph)).prefix == "masterpiece, inkpunk style, ohwx, <lora:x:0.7>"


@pytest.mark.parametrize("is_on", [True, False])
def test_a_rewriter_is_left_out_of_every_graph_unless_it_is_off(is_on):
    graph = text_to_image() | {
        "20": {"class_type": "PrimitiveStringMultiline", "inputs": {"value": "a teapot"}},
        "21": {"class_type": "TextGenerate", "inputs": {"prompt": ["20", 0], "clip": ["4", 1]}},
        "22": {
            "class_type": "ComfySwitchNode",
            "inputs": {"switch": is_on, "on_false": ["20", 0], "on_true": ["21", 0]},
        },
    }
    graph["6"]["inputs"]["text"] = ["22", 0]
    workflow, request = load(graph), Request("a fox", None, 1)
    stored = Workflow.from_dict(json.loads(json.dumps(workflow.to_dict())))
    box = {"class_type": "PrimitiveStringMultiline", "inputs": {"value": "a fox"}}
    for made in (workflow.to_render(request), workflow.to_render_and_judge(request, "", {}), stored.to_keep(request)):
        assert (made["21"] == box) == is_on


def test_embedded_prompts_are_found(shared):
    exif = Image.Exif()
    comment = b"UNICODE\0" + "a fox,\n{a|b} embedding:x, 猫\nSteps: 9".encode("utf-16-be")
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment] = comment
    draw("", 1).save("forge.jpg", exif=exif)
    draw("", 1).save("bare.png")
    assert (embedded_prompt(Path("forge.jpg")), embedded_prompt(Path("bare.png"))) == ("a fox, 猫", "")
    saved = shared / "workflows" / "saved_by_comfyui.png"
    assert embedded_prompt(saved).startswith(Workflow.load(saved, dict).prompt[:10])


def test_the_rim_tells_a_plain_backdrop_from_a_patterned_one_and_from_a_scene():
    scene = Image.merge("RGB", [Image.linear_gradient("L").rotate(angle) for angle in (0, 90, 180)])
    pictures = draw("white", 1), draw("checkerboard", 1), scene
    assert [(has_backdrop(p), is_plain(p)) for p in pictures] == [(True, True), (True, False), (False, False)]


def test_a_drafts_file_reads_back_whatever_its_texts():
    options = ["no", "1.10", "a: b", "#1, [x]", "it's", "猫", ""]
    keys = {"negative": "ugly,\nblurry # 2", "knobs": {"subject": {"options": options, "open": True}}}
    Path("draft.yaml").write_text(as_yaml(keys, Path("draft.yaml")), encoding="utf-8")
    space = SearchSpace.load("draft.yaml")
    assert (space.negative, space.knobs["subject"].options) == (keys["negative"], options)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "write `open: true`"),
        ({"open": True, "template": "a fox"}, "under `prefix:`"),
        ({"open": True, "vocabulary": {"styles": ["x"]}}, "Did you mean `style`"),
        ({"open": True, "dialect": "json5"}, "dialect"),
        ({"open": True, "never": "fox", "prompts": ["a fox"]}, "listed under `never`"),
        ({"knobs": {"a": {"options": ["x"], "form": "wearing"}}}, "one {}"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(SpaceError, match=message):
        SearchSpace.from_dict(keys)
