"""The bridge's time per trial on a real ComfyUI with our pack, beyond the graph's own time by the server's clock."""

import argparse
import json
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

import bridge
from bridge.sketch import draw
from optimizer import SearchSpace
from tests.support.project import SMOL, text_to_image

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default=bridge.DEFAULT_SERVER)
    parser.add_argument("--checkpoint", required=True)
    arguments = parser.parse_args()
    client, overheads = bridge.Client(arguments.server), []
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "flow.json")).write_text(json.dumps(text_to_image(arguments.checkpoint)))
        workflow = bridge.Workflow.load(path, client.object_info)
    renderer = bridge.ComfyRenderer(client, workflow, bridge.Brief(draw("", 0), SearchSpace.load("demo").rubric, SMOL))
    renderer.score(None)
    for number in range(15):
        started = time.perf_counter()
        outcome = renderer.start(bridge.Request(f"picture {number}", seed=1), str(uuid.uuid4())).wait()
        total = 1000 * (time.perf_counter() - started)
        messages = client.get(f"/history/{outcome.prompt_id}")[outcome.prompt_id]["status"]["messages"]
        overheads.append(total - (messages[-1][1]["timestamp"] - messages[0][1]["timestamp"]))
    print(f"ComfyUI {client.version()}: median {median(overheads):.0f} ms, worst {max(overheads):.0f} ms")
