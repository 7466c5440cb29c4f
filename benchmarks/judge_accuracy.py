"""How well the judge reads: fresh sketch scenes, recorded readings, and real generated pictures."""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

import numpy as np
from comfy_nodes.judge.log_odds import OptionLogOdds

from bridge.sketch import draw
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.evidence import unit_of
from comfy_nodes.judge.judge import ModelJudge, assess, read_reference
from comfy_nodes.judge.scoring import overall
from optimizer import SearchSpace
from tests.support.project import SHARED


def auc(same, different):
    gaps = np.subtract.outer(same, different)
    return float(np.mean(gaps > 0) + np.mean(gaps == 0) / 2)


def sketches(judge, count, seed):
    """Each reference meets a faithful render, one with a single wrong knob, and a random one."""
    space, rng = SearchSpace.load("demo"), random.Random(seed)
    scores = {knob: ([], []) for knob in space.knobs}
    passed, read = {"faithful": [], "one wrong": [], "random": []}, []
    for _ in range(count):
        truth, other = ({knob: rng.choice(options) for knob, options in space.params.items()} for _ in range(2))
        knob = rng.choice(list(truth))
        slipped = truth | {knob: rng.choice([option for option in space.params[knob] if option != truth[knob]])}
        goal = Goal(draw(space.candidate(truth).prompt, rng.randrange(2**31)), space.rubric)
        for kind, knobs in zip(passed, (truth, slipped, other), strict=True):
            report = assess(judge, goal, [draw(space.candidate(knobs).prompt, rng.randrange(2**31))])
            passed[kind].append(report.overall_score > 0.85)
            for name, axis in report.axes.items():
                scores[name][knobs[name] != truth[name]].append(axis.score)
        read += [
            knob in report.options and max(p := report.options[knob].reference, key=p.get) == truth[knob]
            for knob in truth
        ]
    aucs = {knob: round(auc(*pair), 3) for knob, pair in scores.items()}
    print(f"sketches: AUC {aucs}, mean {fmean(aucs.values()):.3f}; reference read right {fmean(read):.0%}")
    print("  over 0.85:", {kind: f"{sum(found)} of {count}" for kind, found in passed.items()})


def recorded_hits(path, scale=1):
    """For how many references the right scene scores best, with all log-odds multiplied by `scale`."""
    table = json.loads(path.read_bytes())
    cuts = np.cumsum([len(options) for options in table["options"].values()])[:-1]
    blank = scale * np.array(table["blank"])

    def readings(log_odds):
        parts = (np.split(vector / unit_of(blank), cuts) for vector in (scale * np.array(log_odds), blank))
        return [OptionLogOdds(*pair) for pair in zip(*parts, strict=True)]

    scenes = {scene: readings(log_odds) for scene, log_odds in table["renders"].items()}
    hits = 0
    for reference in table["references"]:
        wanted = readings(reference["log_odds"])
        weights = [reading.clarity for reading in wanted]
        scores = {s: overall([*map(OptionLogOdds.likeness, wanted, seen)], weights) for s, seen in scenes.items()}
        hits += max(scores, key=scores.get) == reference["scene"]
    return hits


def real_pictures(judge, folder):
    labels = json.loads(Path(__file__).with_name("picture_labels.json").read_bytes())
    knobs = {
        knob: sorted({row[column] for row in labels["pictures"].values()})
        for column, knob in enumerate(labels["knobs"])
    }
    rubric, ranks = SearchSpace.from_dict({"knobs": knobs}).rubric, {knob: [] for knob in knobs}
    for name, row in labels["pictures"].items():
        checklist = Checklist.of(rubric, read_reference(judge, Goal(open_picture(folder / f"{name}.jpg"), rubric)))
        for listed, label in zip(checklist.listed, row, strict=True):
            order = [listed.options[i] for i in np.argsort(-listed.wanted.evidence)]
            ranks[listed.knob].append(order.index(label))
    for knob, found in ranks.items():
        first, top = (sum(rank < n for rank in found) for n in (1, 3))
        print(f"real pictures, {knob} ({len(knobs[knob])} options): first {first}, top three {top} of {len(found)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    loaded = ModelJudge(loading.load(arguments.model))
    sketches(loaded, arguments.scenes, arguments.seed)
    if SHARED.is_dir():
        real_pictures(loaded, SHARED / "pictures")
        print(
            "recorded, of 40:",
            {scale: recorded_hits(SHARED / "bench" / "recorded.json", scale) for scale in (0.3, 1, 5)},
        )
