"""A damaged file is named, and costs no more than itself."""

import shutil

import pytest

from tests.support.project import KNOBS, pictures_of, stored_trials, write_space


def cut_short(path, length):
    whole = path.read_bytes()
    path.write_bytes(whole[: length(len(whole))])
    return whole


def test_a_truncated_picture_is_named_and_the_study_goes_on(study, project):
    folder = project / "studies" / "zoo"
    study(3)
    best = (folder / "best.png").read_bytes()
    (picture,) = pictures_of(project, stored_trials(project)[0])
    cut_short(picture, lambda size: size // 2)
    shutil.rmtree(folder / "thumbnails")
    result = study(4, "--json")
    assert result.json_lines[-1]["trials"] == 4
    assert f"{picture.name} is missing or damaged" in result.err
    assert (folder / "best.png").read_bytes() == best


def test_a_trial_that_needs_its_lost_picture_does_not_count_until_it_is_back(study, project):
    study(3)
    (picture,) = pictures_of(project, stored_trials(project)[1])
    whole = cut_short(picture, lambda size: 0)
    write_space(project, knobs=KNOBS | {"light": ["dawn", "dusk"]})
    result = study(3, "--json")
    assert "Trial 1 has no picture" in result.err
    assert [event.get("trial") for event in result.json_lines] == [3, None]
    assert stored_trials(project)[1].value is None
    picture.write_bytes(whole)
    assert study(3, "--json").json_lines[-1]["trials"] == 4


@pytest.mark.parametrize(
    "length",
    [lambda size: 0, lambda size: 50, lambda size: size // 8192 * 4096, lambda size: size - 100],
    ids=["empty", "header", "whole pages", "last page"],
)
def test_a_truncated_database_is_called_damaged_and_left_alone(command, study, comfy, project, length):
    folder = project / "studies" / "zoo"
    study(3)
    cut_short(folder / "study.db", length)
    before = {name: (folder / name).read_bytes() for name in ("study.db", "report.html")}
    for result in (study(4), command("optimize", "report", "--study", "zoo")):
        assert result.code == 1
        assert "study.db is damaged" in result.err
        assert "are kept" not in result.err
    assert before == {name: (folder / name).read_bytes() for name in before}
    assert len(comfy.renders) == 3
