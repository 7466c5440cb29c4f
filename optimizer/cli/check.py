"""The `check` command."""

import random
from operator import itemgetter

from bridge.space import SearchSpace
from bridge.terminal import printable
from comfy_nodes.common.findings import Finding, Verdict

from ..calibration import Calibration

SAMPLES, DRAWS, SHOWN_VALUES = 5, 50, 12


def check_all(calibration: Calibration) -> None:
    """The space is printed first, so that it can be read even where the server is down."""
    calibration.draft(saves=False)
    space = calibration.space
    _line("Space", f"{space.name}: {len(space.knobs)} knobs, {space.size:,} combinations")
    for name, values in space.params.items():
        shown = [str(value) or '""' for value in values[:SHOWN_VALUES]]
        if len(values) > SHOWN_VALUES:
            shown.append("...")
        _line("", f"{name} ({len(values)}): {' | '.join(shown)}")
    for number, prompt in enumerate(_sample_prompts(space)):
        _line("" if number else "Samples", prompt)

    checkup = calibration.check()
    for name, picture in sorted(
        zip(checkup.references.names, checkup.references.pictures, strict=True), key=itemgetter(0)
    ):
        _line("Reference", f"{name}, judged at {picture.width} x {picture.height} pixels")
    for server, version in checkup.servers.items():
        _line("Server", f"{server}: ComfyUI {version} has every node and model")
    _line("Judge", f"{checkup.judge_model} works, and reads the reference as:")
    findings = [finding for finding in checkup.reading.findings if finding.verdict != Verdict.WHOLE_PICTURE]
    for axis in dict.fromkeys(finding.axis for finding in findings):
        seen = [_seen(finding) for finding in findings if finding.axis == axis]
        _line("", f"{axis}: {'; '.join(dict.fromkeys(seen))}")
    closed = [finding for finding in findings if finding.knob not in space.open_knobs]
    unfit = [str(f.knob) for f in closed if f.verdict == Verdict.NO_OPTION_FITS and space.weight_of(f.axis)]
    if unfit:
        print(f"The space cannot describe its reference. Add a fitting option to {', '.join(unfit)} before you render.")
    else:
        print("Ready. Nothing was rendered.")


def _sample_prompts(space: SearchSpace) -> list[str]:
    rng, prompts = random.Random(0), []
    for _ in range(DRAWS):
        params = {name: rng.choice(values) for name, values in space.params.items()}
        prompts.append(space.candidate(params).prompt)
    return list(dict.fromkeys(filter(space.allows, prompts)))[:SAMPLES]


def _seen(finding: Finding) -> str:
    if finding.verdict in (Verdict.SAME, Verdict.DIFFERS):
        return finding.reference or "none"
    return finding.diff


def _line(label: str, text: str) -> None:
    print(printable(f"{label:<10} {text}"), flush=True)
