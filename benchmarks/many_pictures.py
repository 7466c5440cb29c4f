"""`--each` on fake servers: 200 pictures through kills, its memory (on Linux), and how busy the servers are."""

import contextlib
import json
import random
import re
import tempfile
import time
from pathlib import Path

from tests.support.fake_comfy import FakeComfy
from tests.support.many_pictures import fill, run_through_kills
from tests.support.project import set_up, spawn

FLAGS = "--space", "zoo.yaml", "--reference", "pictures", "--each", "--json"


@contextlib.contextmanager
def batch(pictures, servers, render_seconds, *flags):
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        set_up(folder)
        fill(folder / "pictures", pictures, random.Random(0))
        fakes = [stack.enter_context(FakeComfy(folder / f"comfy{n}", render_seconds)) for n in range(servers)]
        addresses = [word for fake in fakes for word in ("--server", fake.url)]
        yield stack.enter_context(spawn(folder, *FLAGS, *addresses, *flags)), fakes


def memory():
    with batch(600, 1, 0, "--trials", 3) as (process, _):
        done, since = 0, time.monotonic()
        for line in process.stdout:
            is_done = line.startswith("{") and json.loads(line)["event"] in ("done", "failed")
            if is_done and (done := done + 1) % 100 == 0:
                held = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                seconds, since = (time.monotonic() - since) / 100, time.monotonic()
                print(f"after {done} pictures: {int(held[1]) / 1000:.0f} MB, {seconds:.2f} s a picture", flush=True)


def busy(servers):
    """Without sharing, which would leave little to render in so small a space."""
    with batch(9 * servers, servers, 1, "--trials", 4, "--fresh") as (process, fakes):
        process.communicate()
        spans = [span for fake in fakes for span in fake.busy]
        seconds = max(end for _, end in spans) - min(start for start, _ in spans)
        print(f"{servers} servers, 1 s a render: busy {len(spans) / servers / seconds:.0%}", flush=True)


if __name__ == "__main__":
    memory()
    for count in (1, 3):
        busy(count)
    with tempfile.TemporaryDirectory() as scratch:
        print(run_through_kills(Path(scratch), pictures=200, kills=30, seed=1))
