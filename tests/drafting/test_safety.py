"""The guard is tested on word lists alone: no test makes a prompt or a picture that joins the two kinds."""

import random

import pytest

from bridge.drafting.viewing import View
from bridge.drafting.words import Words
from comfy_nodes.common.safety import is_of_a_minor, is_sexual, is_unsafe
from optimizer import SearchSpace
from tests.support.stand_ins import paint, stand_in_judge

YOUNG = ["a Child", "two teenagers", "1girl", "a schoolboy", "a 15-year-old", "aged twelve", "KIDS"]
ADULT_ONLY = ["lingerie", "Underwear", "see-through", "nudity", "bras"]
NEITHER = ["a 35-year-old man", "a red coat", "a brass band", "a kidney bean", "Essex"]


def test_the_kinds_of_word_are_told_apart():
    for words, kinds in ((YOUNG, (True, False)), (ADULT_ONLY, (False, True)), (NEITHER, (False, False))):
        assert [(is_of_a_minor(word), is_sexual(word)) for word in words] == [kinds] * len(words)


@pytest.mark.parametrize("seed", range(30))
def test_no_growth_lets_any_combination_of_knobs_join_them(seed):
    rng, words = random.Random(seed), [*YOUNG, *ADULT_ONLY, *NEITHER]
    space = SearchSpace.from_dict({"open": True, "knobs": {"subject": {"options": [rng.choice(words)], "open": True}}})
    for _ in range(3):
        space = space.with_growth({rng.choice(["subject", "clothing", "setting"]): rng.sample(words, 4)})
    assert not is_unsafe(", ".join(option for knob in space.knobs.values() for option in knob.options))


def test_the_users_word_in_a_knob_of_the_judges_puts_out_what_it_may_not_join():
    space = SearchSpace.from_dict({"open": True, "knobs": {"medium": ["photo"]}})
    space = space.with_gains({"subject": [YOUNG[0]]}, {"clothing": [ADULT_ONLY[0]], "subject": [NEITHER[0]]})
    assert (list(space.knobs), space.knobs["subject"].options) == (["medium", "subject"], [NEITHER[0], YOUNG[0]])


@pytest.mark.parametrize(
    ("shown", "allowed"), [("subject=a woman;", True), ("child", False), ("subject=a pupil;", False)]
)
def test_the_reference_alone_can_rule_out_adult_words(shown, allowed):
    words = Words([View(stand_in_judge(), paint(shown))], SearchSpace.from_dict({"open": True}))
    assert (words.may_write("lingerie"), words.may_write("a red coat")) == (allowed, True)


@pytest.mark.parametrize(("shown", "allowed"), [("subject=a woman;", True), ("child", False)])
def test_an_adult_space_gains_nothing_from_a_reference_that_may_show_a_minor(shown, allowed):
    words = Words([View(stand_in_judge(), paint(shown))], SearchSpace.load("lingerie.yaml"))
    assert words.may_write("a red coat") == allowed
