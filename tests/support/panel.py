"""The panel with its real child process, for a user of the fake ComfyUI."""

import base64
import json
from urllib.parse import parse_qs, urlsplit

from comfy_nodes.common.defaults import PANEL_ROUTE
from comfy_nodes.common.pictures import png_bytes
from comfy_nodes.panel.panel import WORKSPACE, Panel

from .editor import text_to_image_document
from .fake_comfy import wait_until
from .project import text_to_image
from .stand_ins import paint

SPACE = "knobs:\n  animal: [cat, fox, owl, hare]\n  colour: [red, green, blue]\n"
LOOK = "fox, green"


class PanelUser:
    def __init__(self, panel, comfy, name="default"):
        self.panel, self.comfy, self.name = panel, comfy, name
        self.folder = comfy.folder / "user" / WORKSPACE / name
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "zoo.yaml").write_text(SPACE)
        self.canvas = {"graph": text_to_image(), "document": text_to_image_document()}

    def ask(self, kind, **details):
        if kind in ("start", "continue", "add option", "apply"):
            details.setdefault("canvas", self.canvas)
        if kind not in ("refresh", "upload", "start", "answer", "stop", "show"):
            details.setdefault("study", self.state.get("study", {}).get("key"))
        body = json.dumps({"kind": kind, **details}).encode()
        return json.loads(self.panel.request(self.name, self.comfy.url, body)[1])

    @property
    def state(self):
        return json.loads(self.panel.state(self.name, ""))["state"] or {}

    def wait_for(self, condition):
        return wait_until(lambda: (state := self.state) and condition(state) and state)

    def start(self, look=LOOK, name="look.png", space="zoo.yaml", **details):
        self.ask("show", study=None)
        spaces = {one["label"]: one["key"] for one in self.wait_for(lambda state: "spaces" in state)["spaces"]}
        if "references" not in details:
            details["references"] = [self.upload(png_bytes(paint(look)), name)["key"]]
        return self.ask("start", **{"space": spaces.get(space)} | details)

    def upload(self, content, name):
        return self.ask("upload", content=base64.b64encode(content).decode(), name=name)

    def finished(self, trials=1):
        """The study, once no run is left and it has so many trials."""

        def is_over(state):
            assert "error" not in state
            return not state["run"] and len(state.get("study", {}).get("view", {}).get("trials", ())) >= trials

        return self.wait_for(is_over)["study"]


def serve_panel(comfy):
    """On the fake server's own socket, as a ComfyUI with one user does."""
    panel = Panel(comfy.folder / "user")

    def answer(handler, route):
        if route != PANEL_ROUTE:
            return None
        if handler.command == "POST":
            return *comfy.panel.request("default", comfy.url, handler.body), "application/json"
        after = parse_qs(urlsplit(handler.path).query).get("after", [""])[0]
        return 200, comfy.panel.state("default", after), "application/json"

    comfy.panel, comfy.tamper = panel, answer
    return panel
