"""How long the judge takes to read a reference against a long list of options, once their vectors are cached."""

import argparse
import itertools
import random
import time

from bridge.sketch import draw
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.goal import Goal
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.judge import ModelJudge, assess
from optimizer import SearchSpace

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    witnesses, knobs = loading.load(arguments.model), SearchSpace.load("demo").params
    parts = knobs["color"], knobs["subject"], knobs["color"], knobs["companion"], knobs["background"]
    options = ["{} {} by a {} {} on {}".format(*words) for words in itertools.product(*parts)]
    random.Random(0).shuffle(options)
    for count in (50, 10_000):
        goal = Goal(draw("red cat tree grass", 1), SearchSpace.from_dict({"knobs": {"scene": options[:count]}}).rubric)
        for attempt in ("first", "second"):  # Each with a new judge, which has only the cache on disk.
            started = time.perf_counter()
            assess(ModelJudge(witnesses), goal, [goal.reference])
            print(f"{count:,} options, {attempt} time: {time.perf_counter() - started:.1f} s", flush=True)
