import pytest
from PIL import Image

import optimizer
from tests.support.fake_nodes import STAND_IN
from tests.support.project import KNOBS, LOOK
from tests.support.stand_ins import ReadingLook, paint

pytestmark = pytest.mark.usefixtures("local_models")


class Painter:
    def __init__(self):
        self.calls = []

    def __call__(self, prompt, negative, seed):
        self.calls.append((prompt, negative, seed))
        return paint(prompt)


def calibrate(reference=None, render=None, **keywords):
    usual = {"space": {"negative": "blurry", "knobs": KNOBS}, "judge": STAND_IN, "trials": 3}
    return optimizer.calibrate(reference or paint(LOOK), render or Painter(), **usual | keywords)


def test_the_result_holds_the_winner_and_nothing_is_written(tmp_path):
    result = calibrate(render=(painter := Painter()), seed=7)
    assert (result.prompt, result.negative, result.seed) == painter.calls[0] == (LOOK, "blurry", 7)
    assert (result.score, result.renders, result.picture) == (1, 3, paint(LOOK))
    assert result.study.best_params == {"animal": "fox", "colour": "green", "place": "city"}
    assert list(tmp_path.iterdir()) == []


def test_the_reference_is_a_path_a_picture_or_a_list_and_the_judge_is_loaded_once(tmp_path, local_models):
    paint("owl red").save("look.png")
    for reference in ("look.png", tmp_path / "look.png", [paint("owl red").convert("RGBA")]):
        assert calibrate(reference, trials=1).prompt.startswith("owl, red")
    assert len(local_models) == 1


def test_without_a_number_of_trials_it_stops_by_itself():
    result = calibrate(trials=None)
    assert (result.score, result.study.user_attrs["stop_reason"]) == (1, "no more is likely to be gained")
    assert result.renders <= 4


def test_a_render_outlasts_a_judge_that_breaks_down_on_it(monkeypatch):
    painter, read = Painter(), ReadingLook.read
    with monkeypatch.context() as patch:
        patch.setattr(ReadingLook, "read", lambda *arguments: 1 / (len(painter.calls) < 2) and read(*arguments))
        with pytest.raises(ZeroDivisionError):
            calibrate(render=painter, storage="sqlite:///my.db", sampler="random")
    assert calibrate(render=painter, storage="sqlite:///my.db", sampler="random").renders == len(painter.calls) == 3


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"prompt": "a {red|blue} fox"}, "would be sent as it is"),
        ({"reference": [Image.new("RGB", (9, 9), shade) for shade in range(33)]}, "takes 32 at most"),
        ({"reference": 5}, "Give a path or a PIL picture"),
        ({"render": lambda *_: [paint("fox")]}, "returned list"),
        ({"space": {"knobs": {"a": ["x"], "cfg": {"range": [1, 9], "input": "3.cfg"}}}}, "has no nodes"),
        ({"seed": -1}, "seed is -1"),
        ({"sampler": "best"}, "no sampler 'best'"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(optimizer.CalibratorError, match=message):
        calibrate(**keywords)
