"""The `check` command."""

import random

from bridge import ComfyRenderer
from bridge.terminal import printable

from ..space import SearchSpace
from .rig import Rig

SAMPLES = 5


def check_all(space: SearchSpace, servers: list[str] | None, checkpoint: str | None) -> None:
    """Prints as it goes, so that the space can be read even where the server is down."""
    _line("Space", f"{space.name}: {len(space.knobs)} knobs, {space.size:,} combinations")
    for name, values in space.params.items():
        shown = " | ".join(str(value) or '""' for value in values[:12])
        _line("", f"{name} ({len(values)}): {shown}{' | ...' * (len(values) > 12)}")
    rng = random.Random(0)
    drawn = (space.candidate({name: rng.choice(values) for name, values in space.params.items()}) for _ in range(50))
    for number, prompt in enumerate(list(dict.fromkeys(c.prompt for c in drawn if space.allows(c.prompt)))[:SAMPLES]):
        _line("" if number else "Samples", prompt)

    rig = Rig(space, servers, checkpoint)
    _line("Reference", "{} x {} pixels".format(*rig.brief.reference.size))
    for renderer in rig.renderers:
        if isinstance(renderer, ComfyRenderer):
            _line("Server", f"{renderer.name}: ComfyUI {renderer.client.version()} has every node and model")
    reading = rig.read_reference()
    _line("Judge", f"{rig.model} works, and reads the reference as:")
    for name, axis in reading.axes.items():
        _line("", f"{name}: {axis.diff.replace('both ', '')}")
    print("Ready. Nothing was rendered.")


def _line(label: str, text: str) -> None:
    print(printable(f"{label:<10} {text}"), flush=True)
