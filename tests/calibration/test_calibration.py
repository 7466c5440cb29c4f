"""A run as a front end sees it: events out; stop, pick and new options in."""

import threading

import pytest

from comfy_nodes.common.errors import SpaceError
from optimizer import SearchSpace
from optimizer.calibration import Calibration, Finished, Settings, Started, TrialFinished
from optimizer.calibration.events import Rescored
from optimizer.study.plan import Ending
from tests.support.fake_comfy import FakeComfy, wait_until
from tests.support.project import KNOBS, set_up, stored_trials, study_names


def calibration_of(*servers, **settings):
    return Calibration(SearchSpace.load("zoo.yaml"), Settings(servers=[server.url for server in servers], **settings))


def test_events_tell_the_whole_run(comfy, project):
    events = []
    finished = calibration_of(comfy, trials=3).run(events.append)
    assert list(map(type, events)) == [Started, TrialFinished, TrialFinished, TrialFinished, Finished]
    assert events[-1] is finished
    assert (finished.ending, finished.summary.best) == (Ending.BUDGET, events[1].trial)
    assert (finished.folder / "best.png").is_file()


@pytest.mark.parametrize("count", [1, 2])
def test_a_stop_from_another_thread_cancels_the_renders_and_loses_nothing(comfy, project, tmp_path_factory, count):
    with FakeComfy(tmp_path_factory.mktemp("second")) as second:
        servers = [comfy, second][:count]
        calibration_of(comfy, trials=2).run()
        comfy.render_seconds = second.render_seconds = 60
        calibration = calibration_of(*servers, trials=40)

        def stop_once_all_render():
            wait_until(lambda: sum(len(server.render_posts) for server in servers) == 2 + count)
            calibration.stop()

        threading.Thread(target=stop_once_all_render).start()
        finished = calibration.run()
        assert (finished.ending, finished.summary.stop_reason) == (Ending.STOPPED, "it was asked to")
        assert len(finished.summary.trials) == 2
        wait_until(lambda: not (comfy.running or second.running), 10)
    comfy.render_seconds = 0
    calibration_of(comfy, trials=4).run()
    assert [trial.state.name for trial in stored_trials(project)] == ["COMPLETE"] * 4


def test_an_option_added_in_mid_run_is_tried_and_stays_with_the_study(comfy, project):
    set_up(project, "bear, green, city")
    calibration, events = calibration_of(comfy, trials=5), []

    def add_after_the_first_trial(event):
        events.append(event)
        if isinstance(event, TrialFinished) and event.trial.number == 0:
            calibration.add_options("animal", ["bear"])

    best = calibration.run(add_after_the_first_trial).summary.best
    assert (best.candidate.prompt, best.score) == ("bear, green, city", 1)
    assert sum(isinstance(event, Rescored) for event in events) == 1
    resumed = calibration_of(comfy, trials=6).run().summary
    assert resumed.space.knobs["animal"].options == [*KNOBS["animal"], "bear"]
    assert (study_names(project), len(comfy.renders)) == (["zoo"], 6)


@pytest.mark.parametrize(("knob", "option", "message"), [("pet", "bear", "not a knob"), ("animal", "wolves", "never")])
def test_a_bad_option_is_refused_at_once(comfy, project, knob, option, message):
    set_up(project, never="wolf")
    with pytest.raises(SpaceError, match=message):
        calibration_of(comfy).add_options(knob, [option])


def test_a_pick_in_mid_run_wins(comfy, project):
    calibration = calibration_of(comfy, trials=4)

    def pick_the_second(event):
        if isinstance(event, TrialFinished) and event.trial.number == 1:
            calibration.pick(1)

    assert calibration.run(pick_the_second).summary.best.number == 1


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["KSampler.seed"], "KSampler.seed is where the study puts its own seed"),
        (["6.text"], "6.text is where the study puts its own positive"),
        (["KSampler.cfg", "3.cfg"], "is set by two knobs"),
    ],
)
def test_a_knob_that_would_do_nothing_is_refused(study, comfy, project, inputs, message):
    set_up(project, knobs=KNOBS | {f"k{n}": {"options": [1, 2], "input": address} for n, address in enumerate(inputs)})
    result = study(2)
    assert (result.code, comfy.posts) == (2, [])
    assert message in result.err


def test_a_knob_may_set_the_seed_once_the_wiring_leaves_it_alone(study, comfy, project):
    set_up(project, wiring={"seed": []}, knobs={"animal": ["fox"], "noise": {"options": [1, 2], "input": "3.seed"}})
    assert study(2).code == 0
    assert sorted(render["seed"] for render in comfy.renders) == [1, 2]
