"""How well the judge reads and scores: clip art, and real generated pictures."""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean, median

import numpy as np

from bridge.sketch import draw
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.judge import ModelJudge, assess
from optimizer import SearchSpace
from tests.support.project import SHARED

from .counted_scenes import KNOBS, draw_counted


def auc(same, different):
    gaps = np.subtract.outer(same, different)
    return float(np.mean(gaps > 0) + np.mean(gaps == 0) / 2)


class OneLook:
    """A vision model that keeps its look at the last picture, since each is judged against several references."""

    def __init__(self, model):
        self.model, self.weights, self.picture = model, model.weights, None

    def look(self, picture):
        if picture != self.picture:
            self.picture, self.last = picture, self.model.look(picture)
        return self.last


def best_option(report, knob):
    chances = report.options[knob].reference
    return max(chances, key=chances.get)


def clip_art(judge, count, seed):
    """Each reference meets a faithful render, one with a single wrong knob, and a random one."""
    rubric, rng = SearchSpace.from_dict({"knobs": KNOBS}).rubric, random.Random(seed)
    scores = {knob: ([], []) for knob in KNOBS}
    passed, read = {"faithful": 0, "one wrong": 0, "random": 0}, []
    for _ in range(count):
        truth, other = ({knob: rng.choice(options) for knob, options in KNOBS.items()} for _ in range(2))
        knob = rng.choice(list(KNOBS))
        slipped = truth | {knob: rng.choice([option for option in KNOBS[knob] if option != truth[knob]])}
        goal = Goal([draw_counted(truth, rng.random())], rubric)
        for kind, scene in zip(passed, (truth, slipped, other), strict=True):
            report = assess(judge, goal, [draw_counted(scene, rng.random())])
            passed[kind] += report.overall_score > 0.85
            for name in KNOBS:
                scores[name][scene[name] != truth[name]].append(report.axes[name].score)
        read += [best_option(report, knob) == truth[knob] for knob in KNOBS]
    aucs = {knob: round(auc(*pair), 3) for knob, pair in scores.items()}
    print(f"clip art: AUC {aucs}, mean {fmean(aucs.values()):.3f}; reference read right {fmean(read):.0%}")
    print(f"  over 0.85, of {count}: {passed}", flush=True)


def misses(judge):
    """Wrong pictures that agree with the reference on all else that the space can say."""
    knobs = SearchSpace.load("demo").params
    without_fish = [option for option in knobs["subject"] if option != "fish"]
    cases = {
        "an apple for a fish that the list lacks": ({"subject": without_fish}, "green apple sailboat grass"),
        "a car for the fish": (knobs, "purple car house grass"),
    }
    for name, (listed, drawn) in cases.items():
        rubric = SearchSpace.from_dict({"knobs": {"background": knobs["background"], **listed}}).rubric
        report = assess(judge, Goal([draw("purple fish house grass", 1)], rubric), [draw(drawn, 2)])
        print(f"{name}: {report.overall_score:.2f}", flush=True)


def sdxl(judge, folder):
    """Each subject's plain picture against its prompt from other noise, other styles, and the other subjects."""
    index = json.loads((folder / "index.json").read_bytes())
    visible = [name for name, style in index["styles"].items() if style["words"]]
    styles = {"style": [style["phrase"] for style in index["styles"].values()]}
    subjects = {"subject": [subject["prompt"] for subject in index["subjects"].values()]}
    scores = {"a style knob": ([], [], []), "style and subject knobs": ([], [], [])}
    goals = {}
    for name, knobs in zip(scores, (styles, styles | subjects), strict=True):
        for subject in index["subjects"]:
            reference = open_picture(folder / f"{index['plain']}.{subject}.jpg")
            goals[name, subject] = Goal([reference], SearchSpace.from_dict({"knobs": knobs}).rubric)
    for drawn in index["subjects"]:
        again = sorted(folder.glob(f"again/{drawn}-*.jpg"))
        for path in [*again, *(folder / f"{style}.{drawn}.jpg" for style in visible)]:
            for (name, subject), goal in goals.items():
                kind = 2 if subject != drawn else int(path not in again)
                scores[name][kind].append(assess(judge, goal, [open_picture(path)]).overall_score)
    for name, (same, restyled, other) in scores.items():
        print(
            f"SDXL with {name}: AUC {auc(same, restyled):.3f}; medians {median(same):.2f}, {median(restyled):.2f}, "
            f"{median(other):.2f}; another subject at most {max(other):.2f}, of {len(other)}",
            flush=True,
        )


def real_pictures(judge, folder):
    labels = json.loads(Path(__file__).with_name("picture_labels.json").read_bytes())
    columns = zip(*labels["pictures"].values(), strict=True)
    knobs = {knob: sorted(set(column)) for knob, column in zip(labels["knobs"], columns, strict=True)}
    rubric, right = SearchSpace.from_dict({"knobs": knobs}).rubric, dict.fromkeys(knobs, 0)
    for name, row in labels["pictures"].items():
        goal = Goal([open_picture(folder / f"{name}.jpg")], rubric)
        report = assess(judge, goal, goal.references)
        for knob, label in zip(knobs, row, strict=True):
            right[knob] += best_option(report, knob) == label
    print(f"real pictures, read right of {len(labels['pictures'])}: {right}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--only", nargs="+", default=["clip-art", "misses", "sdxl", "pictures"])
    parser.add_argument("--scenes", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    witnesses = loading.load(arguments.model)
    loaded = ModelJudge(witnesses._replace(vision=OneLook(witnesses.vision)))
    if "misses" in arguments.only:
        misses(loaded)
    if "clip-art" in arguments.only:
        clip_art(loaded, arguments.scenes, arguments.seed)
    if "sdxl" in arguments.only and SHARED.is_dir():
        sdxl(loaded, SHARED / "bench" / "sdxl")
    if "pictures" in arguments.only and SHARED.is_dir():
        real_pictures(loaded, SHARED / "pictures")
