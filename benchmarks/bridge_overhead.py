"""The bridge's time per trial on a real ComfyUI with our pack, beyond the graph's own time by the server's clock."""

import argparse
import json
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

from bridge.judges import GraphJudge
from bridge.renderers import ComfyRenderer
from bridge.request import Request
from bridge.server.client import Client
from bridge.sketch import draw
from bridge.workflow import Workflow
from comfy_nodes.common.defaults import DEFAULT_SERVER
from comfy_nodes.common.goal import Goal
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.judge import read_reference
from optimizer import SearchSpace
from tests.support.project import SMOL, text_to_image

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default=DEFAULT_SERVER)
    parser.add_argument("--checkpoint", required=True)
    arguments = parser.parse_args()
    client, overheads = Client(arguments.server), []
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "flow.json")).write_text(json.dumps(text_to_image(arguments.checkpoint)))
        workflow = Workflow.load(path, client.object_info)
    goal, judge = Goal([draw("", 0)], SearchSpace.load("demo").rubric), GraphJudge(SMOL, client)
    renderer = ComfyRenderer(client, workflow, goal, judge)
    renderer.check([Request("picture")])
    checklist = Checklist.of(goal.rubric, read_reference(judge, goal))
    for number in range(15):
        started = time.perf_counter()
        render = renderer.start(Request(f"picture {number}", seed=1), str(uuid.uuid4()), checklist).wait()
        total = 1000 * (time.perf_counter() - started)
        messages = client.get(f"/history/{render.prompt_id}")[render.prompt_id]["status"]["messages"]
        overheads.append(total - (messages[-1][1]["timestamp"] - messages[0][1]["timestamp"]))
    print(f"ComfyUI {client.version()}: median {median(overheads):.0f} ms, worst {max(overheads):.0f} ms")
