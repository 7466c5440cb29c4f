"""The panel in ComfyUI's real editor."""

import base64

import pytest
from playwright.sync_api import expect

from comfy_nodes.common.pictures import png_bytes
from tests.support.editor_page import NODES_2
from tests.support.panel import LOOK, serve_panel
from tests.support.project import text_to_image
from tests.support.stand_ins import paint

HOSTILE = "<img src=x onerror=alert(1)>"
_TRANSFER = """(files) => {
    const transfer = new DataTransfer();
    for (const [data, name] of files)
      transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    return transfer;
}"""


def open_panel(editor):
    if not editor.page.locator(".pc-panel").is_visible():
        editor.page.get_by_test_id("prompt-calibrator-tab-button").click()
    return editor.page.locator(".pc-panel")


def drop(editor, content, name="look.png"):
    drop_several(editor, {name: content})


def drop_several(editor, files):
    encoded = [[base64.b64encode(content).decode(), name] for name, content in files.items()]
    transfer = editor.page.evaluate_handle(_TRANSFER, encoded)
    open_panel(editor).dispatch_event("drop", {"dataTransfer": transfer})


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).first.click()


def prompt_on(editor):
    return editor.export()["output"]["6"]["inputs"]["text"]


@pytest.mark.parametrize("nodes_2", [False, True])
def test_from_a_dropped_picture_to_a_prompt_on_the_canvas_in_three_clicks(editor, user, comfy, nodes_2):
    comfy.draw = lambda prompt, seed: paint("a fox" if "fox" in prompt else "nothing")
    editor.settings[NODES_2] = nodes_2
    panel = open_panel(editor.open(text_to_image()))
    drop(editor, png_bytes(paint("subject=a fox;")))
    press(panel, "Calibrate")
    expect(panel.get_by_role("button", name="Continue")).to_be_visible()
    press(panel, "Put on canvas")
    expect(panel.get_by_role("alert")).to_contain_text("is on the canvas")
    assert "a fox" in prompt_on(editor)

    if nodes_2:
        editor.command("Comfy.Undo")
    else:
        press(panel, "Undo")
    editor.page.wait_for_function("app.graph.getNodeById(6)?.widgets[0].value == 'a teapot, soft light'")


def test_a_running_study_survives_a_reload_and_takes_edits_and_choices(editor, user, comfy):
    comfy.render_seconds = 0.5
    user.start("seal, red")
    panel = open_panel(editor.open(text_to_image()))
    panel.get_by_text("Knobs (2)").click()
    panel.get_by_label("Add an option to animal").fill(HOSTILE)
    editor.page.keyboard.press("Enter")
    expect(panel.get_by_role("button", name=HOSTILE, exact=True)).to_be_visible()
    press(panel, "Lock colour")
    expect(panel.get_by_text("Knobs (2, 1 locked)")).to_be_visible()

    panel = open_panel(editor.open())
    study = user.finished(2)
    loser = min(study["view"]["trials"], key=lambda trial: trial["score"])["number"]
    panel.get_by_role("button", name=f"trial {loser}").first.click()
    press(editor.page.get_by_role("dialog"), "Make winner")
    user.wait_for(lambda state: state["study"]["view"]["winner"] == loser)
    editor.page.keyboard.press("Escape")
    press(panel, "All studies")
    expect(panel.get_by_text("Earlier studies")).to_be_visible()
    assert editor.page.locator("img[src=x]").count() == 0


def test_faults_are_told_and_the_panel_recovers(editor, user, comfy):
    graph = text_to_image()
    graph |= {"13": graph["3"], "18": graph["8"] | {"inputs": {"samples": ["13", 0], "vae": ["4", 2]}}}
    graph["19"] = {"class_type": "SaveImage", "inputs": {"images": ["18", 0], "filename_prefix": "other"}}
    panel = open_panel(editor.open(graph))
    alert = panel.get_by_role("alert")
    drop(editor, b"words", "notes.txt")
    expect(alert).to_contain_text("notes.txt is no picture")

    drop(editor, png_bytes(paint(f"subject=a fox; {LOOK}")))
    expect(panel.get_by_role("button", name="Calibrate")).to_be_focused()
    comfy.failures = [ValueError(HOSTILE)] * 9
    editor.page.keyboard.press("Enter")
    panel.get_by_label("SaveImage (node 19)").check()
    assert editor.page.evaluate("Object.keys(app.canvas.selected_nodes)") == ["19"]
    press(panel, "Calibrate")
    expect(alert).to_contain_text(HOSTILE)

    comfy.panel._child.process.kill()
    expect(alert).to_contain_text("process has ended")
    press(panel, "Start it again")
    expect(panel.get_by_role("button", name="Continue")).to_be_visible()

    comfy.hang_up()
    comfy.panel.close()
    expect(alert).to_contain_text("ComfyUI does not answer")
    serve_panel(comfy)
    comfy.failures = []
    comfy.listen()
    expect(alert).to_be_hidden()
    press(panel, "Continue")
    expect(panel.get_by_role("button", name="Put on canvas").first).to_be_visible()


def test_several_pictures_are_one_goal_or_get_a_study_each(editor, user):
    panel = open_panel(editor.open(text_to_image()))
    files = {f"{colour}.png": png_bytes(paint(f"a fox in {colour}")) for colour in ("red", "blue")}
    drop_several(editor, files | {"notes.txt": b"words"})
    expect(panel.get_by_role("alert")).to_contain_text("notes.txt is no picture")
    expect(panel.get_by_text("2 pictures")).to_be_visible()
    panel.get_by_text("Options", exact=True).click()
    panel.get_by_label("Words to try").select_option(label="zoo.yaml")
    press(panel, "Calibrate")
    expect(panel.get_by_role("button", name="Continue")).to_be_visible()
    expect(panel.locator(".pc-references figcaption")).to_have_text(["blue.png", "red.png"])
    expect(panel.locator(".pc-references")).to_contain_text("They differ in colour")
    expect(panel.locator(".pc-best .pc-prompt")).to_have_text("fox")

    press(panel, "All studies")
    panel.get_by_label("Find").select_option(label="A prompt for each")
    press(panel, "Calibrate")
    expect(panel.get_by_text("2 of 2 pictures have a prompt")).to_be_visible()
    expect(panel.locator(".pc-studies > button")).to_have_count(3)
    assert (user.folder / "studies" / "blue_and_red-overview" / "red.txt").read_text() == "fox, red\n"
