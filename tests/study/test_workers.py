import contextlib
import os
import threading
import uuid

import pytest
from optuna.trial import TrialState

from tests.support.fake_comfy import FakeComfy, wait_until
from tests.support.project import spawn, stored_trials, write_space
from tests.support.stand_ins import ReadingLook


@pytest.fixture
def second(tmp_path_factory):
    with FakeComfy(tmp_path_factory.mktemp("second"), render_seconds=0.05) as server:
        yield server


def assert_whole(trials, count, renders):
    assert [trial.state for trial in trials] == [TrialState.COMPLETE] * count
    assert len({(render["prompt"], render["seed"]) for render in renders}) == len(renders) == count


def test_two_servers_share_the_work(study, comfy, second, project):
    comfy.render_seconds = 0.05
    assert study(22, "--server", second.url).code == 0
    assert min(len(comfy.renders), len(second.renders)) > 0
    assert_whole(stored_trials(project), 22, comfy.renders + second.renders)


def test_a_dead_servers_trial_moves_and_the_server_is_used_again(study, comfy, second, project):
    comfy.render_seconds, second.render_seconds = 0.3, 60

    def die_and_return():
        wait_until(lambda: second.running and second.render_posts)
        lost = second.render_posts[0]["calib_prompt"]["inputs"]["prompt"]
        second.crash()
        wait_until(lambda: lost in [render["prompt"] for render in comfy.renders])
        second.render_seconds, comfy.render_seconds = 0, 5
        second.listen()
        wait_until(lambda: second.renders)
        comfy.render_seconds = 0

    threading.Thread(target=die_and_return).start()
    result = study(60, "--server", second.url)
    assert result.code == 0
    assert f"{second.url} is back" in result.err
    assert second.renders
    assert_whole(stored_trials(project), 60, comfy.renders + second.renders)


def test_a_server_that_is_down_from_the_start_holds_nothing_up(study, comfy, second, project):
    comfy.hang_up()
    assert "It joins in when it answers" in study(3, "--server", second.url).err
    assert_whole(stored_trials(project), 3, second.renders)


def test_local_judging_overlaps_renders_that_need_no_result(study, comfy, project, monkeypatch):
    write_space(project, judge={"model": "tests/stand-in", "where": "local"})
    read = ReadingLook.read

    def read_once_the_next_is_rendered(model, *arguments):
        wait_until(lambda: len(comfy.renders) != 1, 20)
        return read(model, *arguments)

    monkeypatch.setattr(ReadingLook, "read", read_once_the_next_is_rendered)
    assert study(4, "--sampler", "random").code == 0
    assert_whole(stored_trials(project), 4, comfy.renders)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_four_processes_end_at_exactly_the_budget(comfy, second, project, database):
    url = f"sqlite:///{project}/shared.db" if database == "sqlite" else os.environ.get("POSTGRES_URL")
    if not url:
        pytest.skip("POSTGRES_URL names no database")
    comfy.render_seconds, name = 0.05, uuid.uuid4().hex
    flags = "--space", "zoo.yaml", "--trials", 30, "--storage", url, "--study", name, "--artifact-dir", "pictures"
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(spawn(project, *flags, "--server", server.url)) for server in (comfy, second) * 2
        ]
        outputs = [worker.communicate()[0] for worker in workers]
    assert [worker.returncode for worker in workers] == [0] * 4, outputs
    assert_whole(stored_trials(project, name, url=url), 30, comfy.renders + second.renders)
