import contextlib
import itertools
import os
import signal
import sqlite3
import sys
import threading

import optuna
import pytest
from optuna.trial import TrialState

from benchmarks.worlds import World
from optimizer import CalibratorError, optimize
from optimizer.study import log, optuna_private
from optimizer.study.record import Record
from tests.support.fake_comfy import wait_until
from tests.support.project import spawn, stored_trials
from tests.support.soak import soak

WORLD, URL = World(knobs=3, options=5), "sqlite:///deep/study.db"


def prompts(study):
    return [trial.user_attrs["prompt"] for trial in study.trials]


def test_in_memory_nothing_is_written_and_trials_hold_the_contract(tmp_path):
    (trial,) = optimize(WORLD.space(), WORLD, 1).trials
    assert list(tmp_path.iterdir()) == []
    assert list(trial.params) == ["k0", "k1", "k2"]
    assert {"prompt", "negative", "seed", "fix_suggestions", "score_a0", "diff_a0"} <= trial.user_attrs.keys()


@pytest.mark.parametrize(
    "bad",
    [
        None,
        {},
        {"overall_score": float("nan")},
        {"overall_score": 7},
        {"overall_score": True},
        {"overall_score": 1, "axes": {"a0": {"score": -1}}},
    ],
)
def test_a_failed_judge_is_never_a_score(bad):
    answers = [bad]
    study = optimize(WORLD.space(), lambda candidate: answers.pop() if answers else WORLD(candidate), 2)
    assert [trial.state for trial in study.trials] == [TrialState.FAIL, TrialState.COMPLETE, TrialState.COMPLETE]
    assert "no usable score" in study.trials[0].user_attrs["error"]


def test_a_sloppy_report_keeps_what_is_usable():
    report = {"overall_score": 0.5, "axes": {"a0": 0.4, "a1": {"score": None}}, "fix_suggestions": [None, "x"]}
    attrs = optimize(WORLD.space(), lambda _: report, 1).trials[0].user_attrs
    assert attrs["score_a0"] == 0.4
    assert "score_a1" not in attrs
    assert attrs["fix_suggestions"] == ["x"]


def test_a_prompt_that_keeps_failing_is_passed_over_and_a_broken_function_is_raised():
    first = prompts(optimize(WORLD.space(), WORLD, 1))[0]
    assert prompts(optimize(WORLD.space(), lambda c: 1 / (c.prompt != first) and WORLD(c), 5)).count(first) == 2
    with pytest.raises(ZeroDivisionError):
        optimize(WORLD.space(), lambda _: 1 / 0, 40)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
@pytest.mark.parametrize(
    ("owner", "step"),
    [(log, "append"), (Record, "apply"), (optuna_private, "write_trials"), (optuna_private, "write_study_attrs")],
)
def test_a_stop_at_any_write_loses_nothing(monkeypatch, error, owner, step):
    expected, real = prompts(optimize(WORLD.space(), WORLD, 3)), getattr(owner, step)
    for nth in itertools.count(1):
        calls, url = itertools.count(1), f"sqlite:///{nth}.db"

        def breaking(*arguments, calls=calls, nth=nth):
            if next(calls) == nth:
                raise error
            return real(*arguments)

        monkeypatch.setattr(owner, step, breaking)
        with contextlib.suppress(type(error)):
            optimize(WORLD.space(), WORLD, 3, storage=url)
            break
        study = optimize(WORLD.space(), WORLD, 3, storage=url)
        assert prompts(study) == expected
        assert {trial.state for trial in study.trials} == {TrialState.COMPLETE}
    assert nth > 3


def test_a_full_database_is_a_message(study, monkeypatch):
    assert study(2).code == 0
    connect = sqlite3.dbapi2.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3.dbapi2, "connect", cramped)
        assert "database or disk is full. Finished trials are kept" in study(15).err
    assert study(15, "--json").json_lines[-1]["trials"] == 15


def test_a_live_workers_trial_is_no_orphan():
    started, go, seen = threading.Event(), threading.Event(), []

    def slow(candidate):
        seen.append(candidate.prompt)
        started.set()
        go.wait()
        return WORLD(candidate)

    thread = threading.Thread(target=optimize, args=(WORLD.space(), slow, 4, 0, URL))
    thread.start()
    started.wait()
    states = [trial.state for trial in optimize(WORLD.space(), WORLD, 4, storage=URL).trials]
    go.set()
    thread.join()
    assert (states, len(seen)) == ([TrialState.RUNNING, *[TrialState.COMPLETE] * 3], 1)


def test_a_render_that_finished_after_a_kill_is_collected(study, comfy, project):
    comfy.render_seconds = 0.3
    process = spawn(project, "--space", "zoo.yaml", "--server", comfy.url, "--trials", 40)
    wait_until(lambda: len(comfy.render_posts) == 2)
    process.kill()
    process.communicate()
    assert study(3).code == 0
    assert ([trial.state for trial in stored_trials(project)], len(comfy.renders)) == ([TrialState.COMPLETE] * 3, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_the_results_and_the_same_command_goes_on(study, comfy, project):
    assert study(1).code == 0
    comfy.render_seconds = 60
    (project / "studies" / "zoo" / "report.html").unlink()
    process = spawn(project, "--space", "zoo.yaml", "--server", comfy.url, "--trials", 40)
    wait_until(lambda: len(comfy.render_posts) == 2 and comfy.running)
    os.kill(process.pid, signal.SIGINT)
    assert "it was interrupted" in process.communicate()[0]
    assert process.returncode == 130
    assert (project / "studies" / "zoo" / "report.html").is_file()
    wait_until(lambda: not comfy.running, 10)
    comfy.render_seconds = 0
    assert study(2).code == 0
    assert [trial.state for trial in stored_trials(project)] == [TrialState.COMPLETE] * 2


def test_a_reader_in_mid_transaction_costs_no_trial():
    optimize(WORLD.space(), WORLD, 1, storage=URL)
    reader = sqlite3.connect("deep/study.db")
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM trials").fetchone()
    assert len(optimize(WORLD.space(), WORLD, 3, storage=URL).trials) == 3
    reader.close()


def test_a_newer_format_is_refused():
    optimize(WORLD.space(), WORLD, 1, storage=URL).set_user_attr("format_version", 3)
    with pytest.raises(CalibratorError, match="newer format 3"):
        optimize(WORLD.space(), WORLD, 2, storage=URL)


def test_someone_elses_study_of_the_same_name_is_left_alone(tmp_path):
    (tmp_path / "deep").mkdir()
    theirs = optuna.create_study(storage=URL, study_name="study")
    theirs.optimize(lambda trial: trial.suggest_float("x", 0, 1), 1)
    assert (optimize(WORLD.space(), WORLD, 2, storage=URL).study_name, len(theirs.trials)) == ("study-2", 1)


def test_a_short_soak(tmp_path):
    counts = soak(tmp_path, kills=8, seed=0)
    assert counts["lost"] == 0
    assert counts["repeated"] == 0
    assert "dashboard 500" not in counts
