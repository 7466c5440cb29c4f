"""A clone that pip has never installed, under a Python like the portable Windows build's."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from comfy_nodes.common import launch
from tests.support.fake_nodes import STAND_IN
from tests.support.project import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LAUNCHERS = [ROOT / f"{name}.py" for name in PROJECT["scripts"]]


def run(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True)


def embedded_python(folder, *packages):
    """Its ._pth file is all of sys.path: no script's folder, working folder, PYTHONPATH or editable install."""
    if os.name == "nt" or sysconfig.get_config_var("PYTHONFRAMEWORK"):
        pytest.skip("this Python cannot be copied as one file")
    folder.mkdir()
    python = Path(shutil.copy(sys.executable, folder / "python"))
    if run(python, "--version").returncode:
        pytest.skip("this Python finds its libraries by its own place")
    paths = [sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED"), *packages]
    python.with_suffix("._pth").write_text("\n".join(paths))
    return python


@pytest.fixture
def python(tmp_path):
    return embedded_python(tmp_path / "python embeded", sysconfig.get_path("purelib"))


def test_the_requirements_are_the_projects_with_no_limit_on_comfyuis_own():
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    listed = {Requirement(line) for line in lines if line and not line.startswith("#")}
    declared = map(Requirement, PROJECT["dependencies"])
    assert listed == {Requirement(each.name) if each.name in ("numpy", "pillow") else each for each in declared}


def test_the_embedded_python_does_not_find_the_clone_by_itself(python, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert "No module named optimizer" in run(python, "-m", "optimizer").stderr


def test_a_study_runs_and_its_dashboard_command_can_be_typed(python, comfy, project):
    ran = run(python, ROOT / "optimize.py", "--space", "zoo.yaml", "--server", comfy.url, "--trials", 1)
    assert (ran.returncode, len(comfy.renders)) == (0, 1), ran.stderr
    words = shlex.split(re.search(r"Dashboard: (.*)", ran.stdout)[1])
    assert words[0] == str(python)
    assert "Show a study in optuna-dashboard" in run(*words, "--help").stdout


def test_the_bridge_runs(python, comfy, project):
    flags = "--space", "zoo.yaml", "--model", STAND_IN, "--server", comfy.url, "--prompt", "fox, green, city"
    assert json.loads(run(python, ROOT / "agent-bridge.py", *flags).stdout)["overall_score"] == 1


def test_a_remedy_can_be_typed(python):
    refused = run(python, ROOT / "optimize.py", "--space", "absent.yaml")
    run(*shlex.split(re.search(r"Write one with `(.*?)`", refused.stderr)[1]))
    assert Path("portrait.yaml").is_file()


@pytest.mark.parametrize("launcher", LAUNCHERS, ids=lambda path: path.name)
def test_a_missing_requirement_gets_the_command_for_this_python(launcher, tmp_path):
    python = embedded_python(tmp_path / "bare")
    ran = run(python, launcher, "--help")
    cause, _, remedy = ran.stderr.partition(" Run: ")
    assert (ran.returncode, cause) == (1, "Error: This Python lacks typer.")
    assert shlex.split(remedy)[0] == str(python)
    assert shlex.split(remedy)[-5:] == ["-m", "pip", "install", "-r", str(ROOT / "requirements.txt")]


@pytest.mark.parametrize(
    "start",
    [
        *(f"runpy.run_path({str(launcher)!r}, run_name='__main__')" for launcher in LAUNCHERS),
        "runpy.run_module('optimizer')",
        f"sys.path.append({str(ROOT.parent)!r}); __import__({ROOT.name!r})",
    ],
    ids=[*PROJECT["scripts"], "module", "pack"],
)
def test_a_python_that_is_too_old_is_named(start):
    if "__import__" in start and "." in ROOT.name:
        pytest.skip("a folder with a dot in its name cannot be imported by name")
    ran = run(sys.executable, "-c", f"import runpy, sys, typing; del typing.Self; sys.version_info = (3, 10); {start}")
    assert ran.returncode == 1
    assert f"needs Python 3.12 or later, and {sys.executable} is Python 3.10." in ran.stderr.splitlines()[-1]


def test_a_windows_command_quotes_spaces_and_redirections(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    line = launch.typed(r"C:\ComfyUI\python.exe", "-m", r"C:\My Files\a.txt", "transformers>=4.57,<5")
    assert line == r'C:\ComfyUI\python.exe -m "C:\My Files\a.txt" "transformers>=4.57,<5"'
