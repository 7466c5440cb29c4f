"""How long the judge takes to read a reference against a long list of options, once their vectors are cached."""

import argparse
import itertools
import random
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from bridge.sketch import draw
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.goal import Goal
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.judge import ModelJudge, assess
from optimizer import SearchSpace


def random_vectors(texts):
    vectors = np.random.default_rng(len(texts)).normal(size=(len(texts), 768))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    witnesses, knobs = loading.load(arguments.model), SearchSpace.load("demo").params
    parts = knobs["color"], knobs["subject"], knobs["color"], knobs["companion"], knobs["background"]
    options = ["{} {} by a {} {} on {}".format(*words) for words in itertools.product(*parts)]
    random.Random(0).shuffle(options)
    goals = {}
    for count in (50, 10_000):
        goals[count] = Goal(
            [draw("red cat tree grass", 1)], SearchSpace.from_dict({"knobs": {"scene": options[:count]}}).rubric
        )
    with tempfile.TemporaryDirectory() as scratch:
        witnesses = witnesses._replace(cache_folder=Path(scratch))
        # Real vectors would take a CPU a quarter of an hour, and are read back no faster than random ones.
        with mock.patch.object(witnesses.embedding, "embed_texts", random_vectors):
            assess(ModelJudge(witnesses), goals[10_000], goals[10_000].references)
        for count, goal in goals.items():
            started = time.perf_counter()
            assess(ModelJudge(witnesses), goal, goal.references)  # A new judge has only the cache on disk.
            print(f"{count:,} options: {time.perf_counter() - started:.1f} s", flush=True)
