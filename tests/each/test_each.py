"""A study for every picture."""

import shutil
import signal
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

import optimizer
from comfy_nodes.common.errors import PictureError
from optimizer.each import Batch
from tests.support.fake_comfy import FakeComfy, wait_until
from tests.support.fake_nodes import STAND_IN
from tests.support.many_pictures import overview_rows, run_through_kills
from tests.support.project import KNOBS, spawn, text_to_image, write_json
from tests.support.stand_ins import paint

LOOKS = {"fox.png": "fox, green, city", "owl #1.png": "owl, red, beach", "seal.png": "seal, blue, desert"}
OVERVIEW = Path("studies/pictures-overview")


@pytest.fixture
def each(study):
    Path("pictures").mkdir()
    for name, look in LOOKS.items():
        paint(look).save(Path("pictures", name))
    return lambda trials, *flags: study(trials, "--reference", "pictures", "--each", *flags)


def prompts(project):
    return {name: row["prompt"] for name, row in overview_rows(project).items()}


def test_each_picture_gets_a_study_a_text_file_and_a_row(each, project, comfy):
    result = each(2)
    assert (result.code, prompts(project)) == (0, LOOKS)
    assert "fox.png  1.00  fox, green, city" in result.out
    assert result.err.count("flow.json:") == 1
    assert (OVERVIEW / "seal.txt").read_text() == Path("studies/seal/best_prompt.txt").read_text()
    assert sorted(path.name for path in Path("pictures").iterdir()) == list(LOOKS)

    rendered = len(comfy.renders)
    assert (each(2).code, len(comfy.renders)) == (0, rendered)
    events = each(3, "--json").json_lines
    assert {event["references"][0]: event["trials"] for event in events if event["event"] == "done"} == dict.fromkeys(
        LOOKS, 3
    )
    assert events[-1] == {"event": "overview", "folder": str(OVERVIEW), "pictures": 3, "failed": 0}


def test_the_overview_shows_each_reference_beside_its_winner(each, browser):
    Path("pictures/<script>.png").write_text("no picture")
    each(1)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto((OVERVIEW / "overview.html").absolute().as_uri())
        expect(page.get_by_role("heading", name="<script>.png")).to_be_visible()
        assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [24] * 6
        page.get_by_role("link").nth(1).click()
        expect(page.get_by_text("Reference: owl #1.png", exact=True)).to_be_visible()


def test_a_picture_that_fails_stops_no_other_and_is_tried_again(each, project, comfy):
    Path("pictures/broken.png").write_text("no picture")
    Path("studies/seal").mkdir(parents=True)
    Path("studies/seal/study.db").write_text("no database")
    assert each(1).code == 1
    errors = {name: row["error"] for name, row in overview_rows(project).items() if row["error"]}
    assert ("cannot be read" in errors.pop("broken.png"), "is damaged" in errors.pop("seal.png"), errors) == (
        True,
        True,
        {},
    )
    assert prompts(project) == LOOKS | {"broken.png": "", "seal.png": ""}

    shutil.rmtree("studies/seal")
    paint("cat, white, city").save("pictures/broken.png")
    assert (each(1).code, prompts(project)) == (0, LOOKS | {"broken.png": "cat, white, city"})


def test_a_picture_keeps_its_name_when_a_namesake_joins_it(each, project):
    each(1)
    paint("cat, white, city").save("pictures/FOX.bmp")
    each(1)
    assert [(OVERVIEW / name).read_text() for name in ("fox.txt", "FOX_bmp.txt")] == [
        "fox, green, city\n",
        "cat, white, city\n",
    ]


def test_another_folder_of_that_name_gets_its_own_overview(each, study, project):
    each(1)
    Path("old/pictures").mkdir(parents=True)
    paint("cat, white, city").save("old/pictures/fox.png")
    assert study(1, "--reference", "old/pictures", "--each", "--json").json_lines[-1]["folder"] == f"{OVERVIEW}-2"
    assert prompts(project) == LOOKS
    assert Path("studies/fox/best_prompt.txt").read_text() == "fox, green, city\n"


def test_a_deleted_study_is_made_again_and_no_other_is_touched(each, project, comfy):
    each(1)
    shutil.rmtree("studies/fox")
    assert (each(1).code, prompts(project), len(comfy.renders)) == (0, LOOKS, 4)


def test_without_a_space_each_picture_is_drafted(command, comfy, project, local_models):
    for animal in ("fox", "owl"):
        paint(f"subject=a {animal};").save(f"{animal}.png")
    flags = "--workflow", "flow.json", "--judge", STAND_IN, "--judge-where", "local", "--server", comfy.url, "--each"
    assert command("optimize", "--reference", "fox.png", "--reference", "owl.png", "--study", "pair", *flags).code == 0
    assert [row["prompt"][:5] for row in overview_rows(project, "pair").values()] == ["a fox", "a owl"]
    assert len(local_models) == 1


def test_a_fault_that_is_no_pictures_ends_the_batch(each, project, comfy):
    for number in range(9):
        paint(f"fox {number}").save(f"pictures/{number}.png")
    write_json(project / "flow.json", text_to_image("gone.safetensors"))
    assert "gone.safetensors" in each(1).err
    assert not any(row["error"] for row in overview_rows(project).values())

    write_json(project / "flow.json", text_to_image())
    comfy.draw = lambda prompt, seed: paint("")
    assert "Error: " in each(1).err
    assert sum(bool(row["error"]) for row in overview_rows(project).values()) < 6


def test_every_server_works_and_one_that_is_away_holds_up_nothing(each, project, comfy, tmp_path_factory):
    with FakeComfy(tmp_path_factory.mktemp("away")) as away:
        pass
    with FakeComfy(tmp_path_factory.mktemp("second")) as second:
        result = each(2, "--server", second.url, "--server", away.url)
    assert (result.code, prompts(project)) == (0, LOOKS), result.out
    assert comfy.renders
    assert second.renders
    assert f"Going on without {away.url}" in result.err


def test_the_time_limit_is_for_the_whole_batch(each, project, comfy):
    assert each(1, "--timeout", 1e-9).code == 0
    assert (comfy.renders, set(prompts(project).values())) == ([], {""})
    comfy.render_seconds = 0.5
    assert each(30, "--timeout", 1).code == 0
    assert len(comfy.renders) < 9


def test_a_restart_of_the_only_server_is_waited_out(each, project, comfy, monkeypatch):
    def restart_once(batch, *arguments):
        if batch.done and not restarts:
            restarts.append(comfy.hang_up())
            threading.Timer(0.5, comfy.listen).start()
        return begin(batch, *arguments)

    begin, restarts = Batch._begin, []
    monkeypatch.setattr(Batch, "_begin", restart_once)
    assert (each(1).code, prompts(project), len(restarts)) == (0, LOOKS, 1)


def test_a_note_about_one_picture_names_it(each):
    paint("bear, red, city").save("pictures/bear.png")
    assert "Note: bear.png: animal: no option fits" in each(1).err


def test_ctrl_c_cancels_the_renders_and_leaves_an_overview(each, project, comfy):
    comfy.render_seconds = 60
    process = spawn(project, "--space", "zoo.yaml", "--reference", "pictures", "--each", "--server", comfy.url)
    wait_until(lambda: comfy.running and comfy.render_posts)
    process.send_signal(signal.SIGTERM)
    assert "Traceback" not in process.communicate()[0]
    assert (process.returncode, list(prompts(project))) == (130, list(LOOKS))
    wait_until(lambda: not (comfy.running or comfy.pending), seconds=20)


def test_a_mixed_folder_comes_through_kills_whole(tmp_path):
    counts = run_through_kills(tmp_path, pictures=12, kills=2, seed=0)
    assert (counts["damaged"], counts["trials"], counts["wrong"], counts["lost"], counts["repeated"]) == (
        1,
        33,
        0,
        0,
        0,
    )


@pytest.mark.usefixtures("local_models")
def test_python_gets_a_result_or_an_error_for_each_and_nothing_is_written(tmp_path):
    def render(prompt, *_):
        rendered.append(prompt)
        return paint(prompt)

    rendered, references = [], [paint("fox red city"), "absent.png", paint("fox red city big")]
    first, second, third = optimizer.calibrate(references, render, {"knobs": KNOBS}, 1, STAND_IN, each=True)
    assert [first.prompt] == [third.prompt] == rendered == ["fox, red, city"]
    assert (third.shared_renders, type(second)) == (1, PictureError)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("local_models")
def test_python_results_line_up_with_a_list_that_repeats_a_picture():
    paint("fox red city").save("fox.png")
    references = ["fox.png", "./fox.png", paint("owl blue city")]
    results = optimizer.calibrate(
        references, lambda prompt, *_: paint(prompt), {"knobs": KNOBS}, 1, STAND_IN, each=True
    )
    assert [result.prompt for result in results] == ["fox, red, city", "fox, red, city", "owl, blue, city"]
    assert [result.references for result in results] == [["fox.png"], ["fox.png"], ["picture 2"]]
