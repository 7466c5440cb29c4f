import pytest

from optimizer import SearchSpace, SpaceError

FILES = {
    "colors.txt": "\ufeffred\r\n\r\n# mine\r\n  2::café  \r\nred\r\n",
    "rooms/day.txt": "__colors__ hall",
    "rooms/late night/bar.TXT": "{dim|} bar",
    "packs/mine.yaml": "wear:\n  top: [no, 16:9, {text: vest, weight: 2}]\n  hat: fez",
    "pets.json": '{"pets": ["cat", 1.10]}',
    "loop.txt": "again __loop__",
    "ages.txt": "adult\nteen",
}


@pytest.fixture
def options(tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "wildcards" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return lambda given: SearchSpace.from_dict({"never": "teen", "knobs": {"k": given}}).knobs["k"].options


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("__colors__", ["red", "café"]),
        ("__Colors__", ["red", "café"]),
        ("__rooms/*__", ["red hall", "café hall"]),
        ("__rooms/**__", ["red hall", "café hall", "dim bar", "bar"]),
        ("__rooms\\day__", ["red hall", "café hall"]),
        ("__packs/wear/*__", ["no", "16:9", "vest", "fez"]),
        (["dog", "(__pets__:1.2)"], ["dog", "(cat:1.2)", "(1.10:1.2)"]),
        ("a {2::big|{very |}small} cat", ["a big cat", "a very small cat", "a small cat"]),
        ("{1-2$$ and $$a|b}", ["a", "b", "a and b"]),
        ("__ages__", ["adult"]),
    ],
)
def test_word_lists_expand(options, given, expected):
    assert options(given) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("__colours__", "Did you mean __colors__"),
        ("__loop__", "loop > loop"),
        ("__../secret__", "has no options"),
        ("${x=1}", "variables"),
    ],
)
def test_bad_wildcards_are_explained(options, tmp_path, given, message):
    (tmp_path / "secret.txt").write_text("hidden")
    with pytest.raises(SpaceError, match=f"knobs.k: .*{message}"):
        options(given)


def test_a_broken_pack_matters_only_where_it_could(options, tmp_path):
    (tmp_path / "wildcards" / "broken.yaml").write_text("a: [")
    assert options("__pets__") == ["cat", "1.10"]
    with pytest.raises(SpaceError, match=r"broken\.yaml, line 1"):
        options("__pet*__")
