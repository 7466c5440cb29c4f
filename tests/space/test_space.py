import json
import random
import re

import jsonschema
import pytest
import yaml

from bridge.shipped import SHIPPED
from bridge.space.loading import shipped_spaces
from optimizer import SearchSpace, SpaceError
from scripts.write_schema import schema


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "my space.yaml").write_bytes(text.encode(encoding))
        return SearchSpace.load(tmp_path / "my space.yaml")

    return load


def test_every_key_of_the_format(load, tmp_path):
    (tmp_path / "rooms.txt").write_text("hall\nloft")
    space = load("""
template: "{clothing}, {pose}, {setting}"   # a comment
negative: blurry, no {pose}         # a template too
reference: pictures\\look.png
target: 0.85
axes: {pose: {weight: 2}, mood: {question: "What is the mood?"}}
knobs:
  pose: [standing, seated]        # short form
  clothing: {axis: outfit, options: [red coat], open: true, emphasis: [1.0, 1.4]}
  setting: {options: __rooms__}
  cfg: {range: [3, 9], step: 0.5, input: KSampler.cfg}
warm_starts: [{pose: seated, cfg: 4}]
""")
    assert (space.name, space.reference, space.size) == ("my space", tmp_path / "pictures" / "look.png", 2 * 5 * 2 * 13)
    assert (space.axis_names, space.warm_starts) == (
        ["pose", "outfit", "setting", "mood"],
        [{"pose": "seated", "cfg": 4.0}],
    )
    params = {"pose": "seated", "clothing": "red coat", "clothing.emphasis": 1.2, "setting": "loft", "cfg": 4.5}
    candidate = space.candidate(params, {"clothing": ["fur trim"]})
    assert (candidate.prompt, candidate.negative) == ("(red coat:1.2), fur trim, seated, loft", "blurry, no seated")
    assert candidate.inputs == {"KSampler.cfg": 4.5}


def test_options_stay_as_typed(load):
    typed = ["no", "Off", "16:9", "1.10", "010", "2024-01-01", "null", "~", "(red:1.2)", "café", "猫", "a,b", "c#"]
    space = load("knobs:\n  on:\n" + "".join(f"    - {option}\n" for option in [*typed, "no", "", '""']))
    assert space.knobs["on"].options == [*typed, ""]
    assert [space.candidate({"on": option}).prompt for option in typed] == typed


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{e}, {a}", "x"),
        ("{a}, {e}", "x"),
        ("{a}, {e}, {e}, {a}", "x, x"),
        ("a {e} {a}", "a x"),
        ("{a} {e}, b", "x, b"),
        ("{a}, {e}. b", "x. b"),
        ("{a}, ({e}:1.2), b", "x, b"),
        ("{a}. {e}, b", "x. b"),
        ("{a}. {e}. b", "x. b"),
        ("{e}. {a}. {e},", "x."),
        ("{a}.\n{e}, b", "x.\nb"),
        ("{a}\u3001{e}\uff1bb\u3002{e}\uff0cc", "x\u3001b\u3002c"),
        ('{"k": "{e}, {a}, {e}", "v": "{e}."}', '{"k": "x", "v": ""}'),
        ('{"k": "{a}{e}", "v": {{a}}}', '{"k": "x", "v": {a}}'),
    ],
)
def test_an_empty_option_leaves_no_stray_comma(template, expected):
    space = SearchSpace.from_dict({"template": template, "knobs": {"a": ["x"], "e": ["", "y"]}})
    assert space.candidate({"a": "x", "e": ""}).prompt == expected


@pytest.mark.parametrize(
    ("option", "form", "weight", "expected"),
    [
        ("(red hair:1.2)", "", 1.3, "(red hair:1.3)"),
        ("(red hair:1.2)", "", 1.0, "red hair"),
        ("red hair", "({}:1.2)", 1.3, "(red hair:1.3)"),
        ("(red:1.1) (hair:1.2)", "with {}", 1.3, "with ((red:1.1) (hair:1.2):1.3)"),
    ],
)
def test_emphasis_replaces_an_options_own_weight(option, form, weight, expected):
    space = SearchSpace.from_dict({"knobs": {"k": {"options": [option], "form": form, "emphasis": [1, 1.4]}}})
    assert space.candidate({"k": option, "k.emphasis": weight}).prompt == expected


def test_any_mix_of_empty_options_joins_the_rest():
    rng, space = random.Random(0), SearchSpace.from_dict({"knobs": {f"k{n}": ["", f"word {n}"] for n in range(6)}})
    for _ in range(100):
        params = {name: rng.choice(values) for name, values in space.params.items()}
        assert space.candidate(params).prompt == ", ".join(filter(None, params.values()))


@pytest.mark.parametrize(
    ("ends", "start"), [([0, 1], [0, 0.1]), ([20, 40], [20, 22]), ([4, 8], [4, 5]), ([0.5, 1.0], [0.5, 0.55])]
)
def test_a_range_without_a_step_gets_a_round_one(ends, start):
    assert SearchSpace.from_dict({"knobs": {"n": {"range": ends}}}).params["n"][:2] == start


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("knobs:\n  a: [x]\n  a: [y]", "line 3: knobs.a: this key is repeated; it is on line 2"),
        ("knobs:\n  a: [x]\ntemplate: {a}, b", "line 3: .*quote any text that starts with {"),
        ("knobs:\n  a: [x]\ntemplate: {a}", "line 3: template: .*Put it in quotes"),
        ("knobs:\n  a:\n    - x\n    - style: noir", "line 4: knobs.a: .*Put it in quotes"),
        ("knobs:\n  a:\n    - {x|y}", "line 3: knobs.a: .*Put it in quotes"),
        ("knobs:\n  a:\n    - colour #ff0000", 'line 3: knobs.a: YAML drops "#ff0000"'),
        ("knobs:\n  a: [colour #ff0000, b]", "line 2: .*' #'"),
        ("knobs:\n  a:\n    - x\n      - y", "line 3: .*Line up the dashes"),
        ("knobs:\n  a:\n    - !wow x", "line 3: .*as a tag"),
        ("seed:\xa01\nknobs: {a: [x]}", "no-break space"),
        ("knobs:\n\ta: [x]", "line 2: .*not tabs"),
        ("reference: [a.png, {b: c}]\nknobs: {a: [x]}", "line 1: reference: this must be a path, or a list of paths"),
        ('reference: "C:\\Users\\me.png"\nknobs: {a: [x]}', "line 1: .*single quotes"),
        ("knbos:\n  a: [x]", "line 1: knbos: unknown key. Did you mean `knobs`"),
        ("knobs:\n  a:\n    opitons: [x]", "line 3: knobs.a.opitons: unknown key. Did you mean `options`"),
        ("template: 'a {psoe}'\nknobs: {pose: [x]}", "line 1: template: {psoe} is not a knob. Did you mean `pose`"),
        ("template: 'a {a, {b}'\nknobs: {a: [x], b: [y]}", "line 1: template: `{a` lacks a brace"),
        ("template: '{a} {x|y}'\nknobs: {a: [x]}", "line 1: template: .* would be sent as it is"),
        ("template: '{a}'\nknobs:\n  a: [x]\n  b: [y]", "line 4: knobs.b: the template has no {b}"),
        ("knobs:\n  a: []", "line 2: knobs.a: give either"),
        ("knobs:\n  a: {range: [9, 3]}", r"line 2: knobs.a: write `range` as \[lowest, highest"),
        ("knobs:\n  a: {range: [0, 1], step: 1e-9}", "raise `step`"),
        ("target: 85\nknobs: {a: [x]}", "line 1: target: this should be less than or equal to 1, not '85'"),
        ("knobs: {a: [cat]}\nwarm_starts:\n  - a: cta", "line 3: warm_starts.a: `cta` is not among its values"),
        ("never: [teen]\nknobs: {a: [two Teens]}", "line 2: knobs.a: .*listed under `never`"),
        ("knobs:\n  a: ['" + "{a|b|c|d}" * 12 + "']", "over 10,000 options"),
        (
            "a: &a [x, x, x, x, x, x, x, x]\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
            "aliases",
        ),
        ("a: &a [*a]", "an alias holds itself"),
        ("a: " + "[" * 33 + "]" * 33, "line 1: a: it nests over 32 deep"),
        ("knobs: {a: ['{x} " + "y" * 19_000 + "']}", "an option is over 2000 characters"),
        ("knobs: {a: ['{x|z} " + "y" * 2000 + "']}", "an option is over 2000 characters"),
        ("a: " + "[" * 50_000, "nesting depth"),
        ("#" * 2_000_001, "over the limit of 2 MB"),
        ("", "not a space"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_get_their_line_and_a_remedy(load, text, message):
    with pytest.raises(SpaceError, match=f"(?s)my space.yaml.*{message}"):
        load(text)


def test_a_legacy_encoding_is_named(load):
    with pytest.raises(SpaceError, match="line 2: this is not UTF-8"):
        load("knobs:\n  a: [café]", "cp1252")


@pytest.mark.parametrize("name", shipped_spaces())
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_shipped_spaces_as_notepad_saves_them(load, name, encoding):
    text = shipped_spaces()[name].read_text().replace("\n", " \r\n")
    respelled, clean = load(text, encoding), SearchSpace.load(name)
    assert (respelled.template, respelled.knobs) == (clean.template, clean.knobs)


def test_people_are_described_only_by_closed_knobs_of_adults():
    lingerie = SearchSpace.load("lingerie.yaml")
    assert all(6 <= len(knob.options) <= 12 for knob in lingerie.knobs.values())
    assert all(re.search("adult|mature", option) for option in lingerie.knobs["subject"].options)
    for space in map(SearchSpace.load, ("lingerie", "portrait", "anime")):
        assert {name for name, knob in space.knobs.items() if knob.open} <= {"setting", "background", "lighting"}
        assert not any(map(space.allows, ("teenager", "young girl", "nude", "topless")))


def test_the_schema_is_current_and_accepts_the_shipped_spaces():
    assert json.loads((SHIPPED / "space.schema.json").read_bytes()) == schema()
    for path in shipped_spaces().values():
        jsonschema.validate(yaml.safe_load(path.read_bytes()), schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"knobs": {"a": {"opitons": ["x"]}}}, schema())
