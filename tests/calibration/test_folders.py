"""Which study `report` shows, and where each one's results go."""

import json
import os
from pathlib import Path

import pytest

from tests.support.project import KNOBS, set_up
from tests.support.stand_ins import paint


def report(command, *flags):
    (done,) = command("optimize", "report", "--json", *flags).json_lines
    return done


@pytest.mark.parametrize(
    ("look", "knobs"),
    [("owl, red, beach", KNOBS), ("fox, green, city", KNOBS | {"light": ["", "dusk"]})],
    ids=["another reference", "a space that holds the first"],
)
def test_each_of_two_files_of_one_name_reports_its_own_study(command, comfy, project, look, knobs):
    for name, keys, trials in (("a", {}, 2), ("b", {"look": look, "knobs": knobs}, 3)):
        (project / name).mkdir()
        set_up(project / name, **keys)
        command("optimize", "--space", f"{name}/zoo.yaml", "--server", comfy.url, "--trials", trials)
    assert report(command, "--space", "a/zoo.yaml")["trials"] == 2
    assert report(command, "--space", "b/zoo.yaml")["trials"] == 3


def test_report_shows_the_study_run_last_whatever_was_looked_at_since(command, study, project):
    study(1, "--study", "first")
    study(1, "--study", "second")
    report(command, "--study", "first")
    os.utime("studies/first/study.db", (2**32, 2**32))
    assert report(command)["study"] == "second"
    study(1, "--study", "first")  # It adds no trial, but it is a run.
    assert report(command)["study"] == "first"


@pytest.mark.parametrize("flags", [(), ("--storage", "sqlite:///other.db")], ids=["one database", "two databases"])
def test_runs_with_different_references_have_their_own_results(study, project, flags):
    paint("owl, red, beach").save("other.png")
    runs = [study(1, "--json"), study(1, "--json", "--reference", "other.png", *flags)]
    folders = [Path(run.json_lines[-1]["folder"]) for run in runs]
    assert folders == [Path("studies/zoo"), Path("studies/zoo-2")]
    winners = [json.loads((folder / "summary.json").read_bytes())["best"]["prompt"] for folder in folders]
    assert winners == ["fox, green, city", "owl, red, beach"]


def test_a_study_named_like_anothers_second_gets_a_folder_of_its_own(study, project):
    paint("owl, red, beach").save("other.png")
    study(1, "--study", "zoo-2")
    study(1)
    assert Path(study(1, "--json", "--reference", "other.png").json_lines[-1]["folder"]) == Path("studies/zoo-2-2")


def test_a_fresh_start_takes_the_folder_over(study, project):
    study(2)
    Path("studies/zoo/study.db").unlink()
    assert Path(study(1, "--json").json_lines[-1]["folder"]) == Path("studies/zoo")
