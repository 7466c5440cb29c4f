"""How busy the command keeps fake servers that take one second a render."""

import contextlib
import json
import re
import tempfile
from pathlib import Path
from statistics import median

from tests.support.fake_comfy import FakeComfy
from tests.support.project import set_up, spawn
from tests.support.stand_ins import paint

KNOBS = {f"k{k}": [f"k{k}o{o}" for o in range(8)] for k in range(7)}
LOOK = "k0o1 k1o2 k2o3 k3o4 k4o5 k5o6 k6o7"


def mishear(prompt, seed):
    """Draws each option as another. A generator that did as it was told would need only one render."""
    return paint(re.sub(r"o(\d)", lambda option: f"o{(int(option[1]) + 3) % 8}", prompt))


def run(count, *flags):
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        folder = Path(scratch)
        set_up(folder, LOOK, knobs=KNOBS)
        servers = [
            stack.enter_context(FakeComfy(folder / f"comfy{n}", render_seconds=1, draw=mishear)) for n in range(count)
        ]
        addresses = [word for server in servers for word in ("--server", server.url)]
        output = spawn(folder, "--space", "zoo.yaml", "--json", *addresses, *flags).communicate()[0]
        assert json.loads(output.splitlines()[-1])["event"] == "done", output
        spans = [span for server in servers for span in server.busy]
        return len(spans), max(end for _, end in spans) - min(start for start, _ in spans)


if __name__ == "__main__":
    rates = {}
    for count in (1, 4, 8):
        renders, seconds = run(count, "--trials", 30 * count)
        rate = rates[count] = 60 * renders / seconds
        print(
            f"{count} servers: {rate:.1f} trials a minute, {rate / rates[1]:.2f}x, busy {rate / 60 / count:.1%}",
            flush=True,
        )
    for count in (1, 4, 8):
        runs = [run(count, "--trials", 19, "--target", 0.85, "--search-seed", seed) for seed in range(5)]
        renders, seconds = map(median, zip(*runs, strict=True))
        print(f"{count} servers: target in {seconds:.1f} s, {renders} renders", flush=True)
