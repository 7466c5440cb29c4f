"""End to end, with the sketch renderer and a real judge: renders until the right knobs lead the study."""

import argparse
import contextlib
import functools
import random
from statistics import median

import optuna

import optimizer
from bridge.sketch import draw
from comfy_nodes.common.goal import Goal
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.judge import ModelJudge, assess


def renders_needed(judge, space, truth, reference, sampler, seed, budget):
    seen = []

    def evaluate(candidate):
        report = judge(reference, candidate.prompt)
        seen.append((report["overall_score"], candidate.knobs == truth))
        if max(seen)[1]:
            raise KeyboardInterrupt
        return report

    with contextlib.suppress(KeyboardInterrupt):
        optimizer.optimize(space, evaluate, budget, seed, sampler=sampler, reading=judge(reference, None))
    return len(seen) + (not max(seen)[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--references", type=int, default=20)
    parser.add_argument("--budget", type=int, default=19)
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space, rng = optimizer.SearchSpace.load("demo"), random.Random(77)
    real = ModelJudge(loading.load(space.judge.model))

    @functools.cache
    def judge(reference, prompt):
        goal = Goal(draw(*reference), space.rubric)
        return assess(real, goal, [draw(prompt, space.seed) if prompt else goal.reference]).to_dict()

    needed = {sampler: [] for sampler in ("guided", "greedy", "tpe")}
    for seed in range(arguments.references):
        truth = {knob: rng.choice(options) for knob, options in space.params.items()}
        reference = space.candidate(truth).prompt, rng.randrange(2**31)
        for sampler, counts in needed.items():
            counts.append(renders_needed(judge, space, truth, reference, sampler, seed, arguments.budget))
    for sampler, counts in needed.items():
        print(f"{sampler}: median {median(counts):g} ({arguments.budget + 1} means never)", sorted(counts))
