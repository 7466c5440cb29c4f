"""A space that grows, or another judge, stays in its study and asks only new questions of the stored pictures."""

import pytest
from optuna.trial import TrialState

from tests.support.project import KNOBS, LOOK, pictures_of, set_up, stored_trials, study_names, write_space
from tests.support.stand_ins import ReadingLook, paint

LOCAL = {"model": "tests/stand-in", "where": "local"}


@pytest.mark.parametrize(
    ("keys", "has_new_questions"),
    [
        ({"knobs": KNOBS | {"animal": KNOBS["animal"][::-1]}}, False),
        ({"knobs": dict(reversed(KNOBS.items()))}, False),
        ({"knobs": KNOBS | {"cfg": {"range": [3, 9], "input": "KSampler.cfg"}}}, False),
        ({"axes": {"animal": {"weight": 3}}}, False),
        ({"knobs": KNOBS | {"animal": [*KNOBS["animal"], "bear"]}}, True),
        ({"knobs": KNOBS | {"light": ["dawn", "dusk"]}}, True),
        ({"judge": {"model": "tests/stand-in-2"}}, True),
    ],
    ids=["options reordered", "knobs reordered", "input added", "weight", "option added", "knob added", "judge"],
)
def test_an_edited_space_keeps_its_study_and_every_render(study, comfy, project, keys, has_new_questions):
    study(4, "--sampler", "random")
    before, posts = stored_trials(project), len(comfy.posts)
    write_space(project, **keys)
    assert "Resuming zoo, which holds 4" in study(5).err
    after = stored_trials(project)
    assert study_names(project) == ["zoo"]
    assert [trial.state for trial in after] == [TrialState.COMPLETE] * 5
    assert len(comfy.renders) == 5
    assert (len(comfy.posts) - posts > 2) == has_new_questions  # One asks who the judge is, and one renders.
    for old, new in zip(before, after, strict=False):
        assert (old.user_attrs["prompt"], old.params) == (new.user_attrs["prompt"], new.params)
        assert pictures_of(project, old) == pictures_of(project, new)


def test_only_the_new_questions_are_asked(study, project, local_models):
    write_space(project, judge=LOCAL)
    study(3, "--sampler", "random")
    write_space(project, judge=LOCAL | {"model": "tests/stand-in-2"})
    study(3)  # Another judge in between, so that the first has forgotten all but what the study stores.
    write_space(project, judge=LOCAL, knobs=KNOBS | {"animal": [*KNOBS["animal"], "bear"]})
    study(3)
    assert local_models[-1].vision.asked[:2] == [("", ["bear"]), (LOOK, ["bear"])]
    assert all(len(options) == 1 for _, options in local_models[-1].vision.asked)


def test_three_additions_leave_one_study_with_a_trial_for_each_render(study, comfy, project):
    for count in range(4):
        write_space(project, knobs=KNOBS | {"animal": [*KNOBS["animal"], *["bear", "wolf", "crow"][:count]]})
        study(4 + 4 * count, "--sampler", "random")
    assert study_names(project) == ["zoo"]
    assert (
        len(stored_trials(project)) == len({render["prompt"] for render in comfy.renders}) == len(comfy.renders) == 16
    )


def test_a_new_axis_changes_the_stored_scores_and_the_winner(study, comfy, project):
    set_up(project, f"{LOOK} mood=calm;", warm_starts=[{"animal": "fox"}, {"animal": "owl"}])
    comfy.draw = lambda prompt, seed: paint(prompt if prompt == LOOK else f"{prompt} calm")
    assert study(2, "--json").json_lines[-1]["best"]["trial"] == 0
    write_space(project, axes={"mood": {"weight": 100}})
    best = study(2, "--json").json_lines[-1]["best"]
    first, second = stored_trials(project)
    assert (best["trial"], best["score"]) == (1, second.value)
    assert first.user_attrs["score_mood"] < 0.1 < 0.9 < second.user_attrs["score_mood"]


def test_a_stop_while_measuring_leaves_the_last_revision_whole(command, study, project, monkeypatch):
    write_space(project, judge=LOCAL)
    study(4, "--sampler", "random")
    write_space(project, judge=LOCAL, knobs=KNOBS | {"light": ["dawn", "dusk"]})
    read, looks = ReadingLook.read, iter(range(4))

    def read_until_interrupted(*arguments):
        if next(looks, None) is None:
            raise KeyboardInterrupt
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ReadingLook, "read", read_until_interrupted)
        assert study(4).code == 130
    (done,) = command("optimize", "report", "--json").json_lines
    assert (done["trials"], list(done["best"]["axes"])) == (4, [*KNOBS, "likeness"])
    assert "light" in study(4, "--json").json_lines[-1]["best"]["axes"]
