from pathlib import Path

import pytest

from optimizer import SearchSpace, SpaceError


def allows(never, text):
    return SearchSpace.from_dict({"never": never, "knobs": {"a": ["x"]}}).allows(text)


@pytest.mark.parametrize(
    "typed",
    [
        "logo, watermark",
        "[logo, watermark]",
        "['logo, watermark', text]",
        "|\n  logo\n  watermark",
        "|\n  - logo,\n  - watermark,",
        "logo\uff0cwatermark",
        "logo\u3001watermark",
        "logo; watermark.",
        "(logo:1.3), ((watermark))",
        "'{logo|watermark}'",
        "__banned__",
        "[__banned__, text]",
        "log*, water*",
    ],
)
def test_the_words_are_banned_however_they_are_typed(typed):
    Path("banned.txt").write_text("# marks\nlogo, stamp\nwatermark\n")
    Path("s.yaml").write_text(f"never: {typed}\nknobs: {{a: [x]}}", encoding="utf-8")
    space = SearchSpace.load("s.yaml")
    assert list(map(space.allows, ["a logo", "faint watermark", "a fox"])) == [False, False, True]


def test_a_missing_list_is_an_error():
    with pytest.raises(SpaceError, match="never: __absent__ has no options"):
        allows("__absent__", "")


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("teen", "TEEN"),
        ("teen", "téen_model"),
        ("see-through", "see through"),
        ("baby", "babies"),
        ("child", "two children"),
        ("woman", "women"),
        ("man", "men"),
        ("knife", "knives"),
        ("wolf", "wolves"),
        ("person", "people"),
        ("bare foot", "bare feet"),
        ("mouse", "mice"),
        ("cactus", "cacti"),
        ("dress", "dresses"),
        ("кот", "рыжий КОТ"),
        ("кот", "коты"),
        ("少女", "可爱少女写真"),
        ("logo", "带logo的"),
        ("소녀", "소녀가"),
        ("🔪", "a 🔪"),
    ],
)
def test_a_word_is_seen_through_its_spelling(word, text):
    assert not allows([word], text)


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("teen", "canteen"),
        ("man", "manes"),
        ("car", "cares"),
        ("cafe", "caves"),
        ("blouse", "blice"),
        ("кот", "котелок"),
        ("кот", "скот"),
        ("γάτα", "γάταρος"),
        ("バス", "パス"),
    ],
)
def test_another_word_is_left_alone(word, text):
    assert allows([word], text)
