"""The panel in ComfyUI's real editor: how soon a judged render is shown, and how a large study scrolls."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from optimizer.panel.starting import MORE_TRIALS
from tests.support.editor_page import CHROMIUM_FLAGS, Editor
from tests.support.fake_comfy import FakeComfy
from tests.support.panel import PanelUser, serve_panel
from tests.support.project import text_to_image

from .study_size import photo, study_of_photos

RENDER_SECONDS = 3
NOTE_ARRIVALS = """() => {
  window.arrivals = {};
  const note = ({ target }) => {
    const trial = target.closest?.(".pc-latest [data-trial]")?.dataset.trial;
    if (trial) requestAnimationFrame(() => (arrivals[trial] ??= Date.now() / 1000));
  };
  document.addEventListener("load", note, { capture: true });
}"""
SCROLL = """async (list) => {
  while (!/auto|scroll/.test(getComputedStyle(list).overflowY)) list = list.parentElement;
  const times = [];
  for (let top = 0; top < list.scrollHeight - list.clientHeight; top += 60) {
    list.scrollTop = top;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


class TimedHistory(dict):
    """The server's history, which a prompt enters as soon as its picture is judged."""

    def __init__(self):
        self.times = []

    def __setitem__(self, prompt_id, entry):
        if "3" in entry["prompt"][2]:
            self.times.append(time.time())
        super().__setitem__(prompt_id, entry)


def measure(browser, comfy, trials):
    study_of_photos(PanelUser(serve_panel(comfy), comfy).folder, comfy, trials)
    picture = photo()
    comfy.draw, comfy.render_seconds, comfy.history = lambda *_: picture, RENDER_SECONDS, TimedHistory()
    page = Editor(browser.new_page(viewport={"width": 1400, "height": 900}), comfy).open(text_to_image()).page
    page.evaluate(NOTE_ARRIVALS)
    page.get_by_test_id("prompt-calibrator-tab-button").click()
    page.get_by_role("button", name="Continue").click()
    page.locator(".pc-latest").scroll_into_view_if_needed()
    numbers = range(trials, trials + MORE_TRIALS)
    page.wait_for_function("last => last in arrivals", arg=numbers[-1], polling=500)
    arrivals = page.evaluate("arrivals")
    delays = 1000 * np.subtract([arrivals[str(number)] for number in numbers], comfy.history.times)
    print(f"at {trials} trials, a render shows after {np.median(delays):.0f} ms, at most {delays.max():.0f} ms")

    page.get_by_role("button", name="Continue").wait_for()
    page.get_by_role("button", name="Show all").click()
    usual, slow = np.percentile(np.diff(page.locator(".pc-study").evaluate(SCROLL)), [50, 95])
    print(f"a frame of scrolling takes {usual:.0f} ms, 95% of them at most {slow:.0f} ms", flush=True)
    page.close()
    comfy.panel.close()


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for size in (12, 400):
            with tempfile.TemporaryDirectory() as scratch, FakeComfy(Path(scratch)) as server:
                measure(chromium, server, size)
