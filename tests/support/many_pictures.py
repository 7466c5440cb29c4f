"""A folder as people have them, run with `--each` through kills."""

import csv
import itertools
import json
import random
import time
from collections import Counter

from .fake_comfy import FakeComfy, wait_until
from .project import KNOBS, set_up, spawn
from .stand_ins import paint

NAMED_ALIKE = ["cat.png", "cat.bmp", "Cat.tiff", "cat_bmp.png", "cat-2.png", "con.png", "=1+1.png", "кот #1 <b>.png"]


def fill(folder, count, rng):
    """Returns what each picture shows by its file's name, which is None for a damaged one."""
    folder.mkdir()
    looks = {}
    for number, name in enumerate(
        itertools.islice(itertools.chain(NAMED_ALIKE, (f"{n}.png" for n in range(count))), count)
    ):
        looks[name] = ", ".join(rng.choice(options) for options in KNOBS.values())
        paint(f"{looks[name]}, {number}").save(folder / name)
        if number % 10 == 9:
            looks[name] = None
            (folder / name).write_bytes(rng.choice([b"", b"<html>", (folder / name).read_bytes()[:50]]))
    for name in ("cat.txt", "Thumbs.db", "._cat.png"):
        (folder / name).write_text("no picture")
    return looks


def overview_rows(folder, name="pictures"):
    with (folder / "studies" / f"{name}-overview" / "overview.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["reference"].removeprefix("'"): row for row in csv.DictReader(file)}


def run_through_kills(folder, pictures, kills, seed):
    """Returns counts. `wrong`, `lost` and `repeated` must be 0."""
    rng, shown = random.Random(seed), {}
    set_up(folder)
    looks = fill(folder / "pictures", pictures, rng)
    with FakeComfy(folder / "comfy", render_seconds=0.05) as server:
        flags = (
            "--space",
            "zoo.yaml",
            "--reference",
            "pictures",
            "--each",
            "--server",
            server.url,
            "--trials",
            3,
            "--json",
        )
        for _ in range(kills):
            process, before = spawn(folder, *flags), len(server.posts)
            wait_until(lambda: len(server.posts) > before + 4 or process.poll() is not None)  # noqa: B023
            time.sleep(rng.uniform(0, 1))
            process.kill()
            lines = process.communicate()[0].splitlines(keepends=True)
            events = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
            shown |= {(one["study"], one["trial"]): one["prompt"] for one in events if one["event"] == "trial"}
        process = spawn(folder, *flags)
        assert "Traceback" not in (output := process.communicate()[0]), output

    rows, wrong, kept = overview_rows(folder), 0, {}
    assert rows.keys() == looks.keys()
    for name, look in looks.items():
        row = rows[name]
        if look is None:
            wrong += "cannot be read" not in row["error"]
            continue
        text = (folder / "studies" / "pictures-overview" / f"{row['name']}.txt").read_text()
        wrong += (text, row["prompt"], row["trials"], row["error"]) != (f"{look}\n", look, "3", "")
        with (folder / row["folder"] / "trials.csv").open(encoding="utf-8-sig") as file:
            kept |= {(row["name"], int(trial["trial"])): trial["prompt"] for trial in csv.DictReader(file)}
    return {
        "pictures": len(looks),
        "damaged": list(looks.values()).count(None),
        "trials": len(kept),
        "renders": len(server.renders),
        "wrong": wrong,
        "lost": sum(kept.get(trial) != prompt for trial, prompt in shown.items()),
        "repeated": sum(times - 1 for times in Counter(map(str, server.renders)).values()),
    }
