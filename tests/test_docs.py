import doctest
import re
import shlex
from pathlib import Path

import pytest

import bridge.space.space
import optimizer.api
from bridge.sketch import draw
from comfy_nodes.common.report import Report
from comfy_nodes.judge.backends.choice import Choice
from comfy_nodes.nodes import models
from optimizer import SearchSpace
from tests.support.fake_nodes import STAND_IN
from tests.support.project import ROOT
from tests.support.stand_ins import paint

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("text", examples("yaml"))
def test_spaces_load(text):
    Path("rooms.txt").write_text("hall")
    Path("example.yaml").write_text(text)
    space = SearchSpace.load("example.yaml")
    assert space.size > 1 or space.word_lists


@pytest.mark.parametrize("text", examples("python"))
def test_python_runs(text):
    draw("blue cat tree grass", 1).save("look.png")
    exec(text, names := {})
    if "result" in names:
        assert names["result"].prompt == "a blue cat"
    else:
        assert names["study"].best_value == 1


@pytest.mark.parametrize("text", examples("json"))
def test_reports_parse(text):
    assert Report.model_validate_json(text).axes


@pytest.mark.parametrize("module", [optimizer.api, bridge.space.space])
def test_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0
    assert attempted > 0


def test_commands_run(command, comfy, project, monkeypatch):
    monkeypatch.setattr(models, "choose", lambda *_: Choice(model=STAND_IN))
    paint("subject=a teapot; soft light").save("look.png")
    Path("foxes").mkdir()
    for thing in ("a drum", "a kite"):
        paint(f"subject=a fox; object={thing}; soft light").save(f"foxes/{thing}.png")
    lines = [line for block in examples("sh") for line in block.splitlines() if re.match("optimize|agent-bridge", line)]
    for line in lines:
        words = shlex.split(line, comments=True)
        result = command(*words, *([] if "report" in words else ["--server", comfy.url]))
        assert result.code == 0, (line, result.err)
    assert len(comfy.renders) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"]\(([^)#]+)(#([^)]+))?\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).is_file()
        if anchor:
            headings = re.findall(r"^#+ (.+)", (page.parent / target).read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
