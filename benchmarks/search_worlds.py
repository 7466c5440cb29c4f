"""Median renders until the best picture is truly 0.85 like the reference, on simulated worlds."""

import argparse
from dataclasses import replace
from statistics import median

import matplotlib.pyplot as plt
import numpy as np
import optuna

from .worlds import World, renders_to

WORLDS = {
    "6 knobs x 10, no suggestions": World(),
    "the same, suggestions 70% right": World(advice=0.7),
    "the same, suggestions always wrong": World(advice=0),
    "the same, noise 0.15": World(noise=0.15),
    "the same, scores within 0.55-0.75": World(band=(0.55, 0.75)),
    "the same, evenly graded options": World(graded=True),
    "3 knobs x 40, suggestions 50% right": World(knobs=3, options=40, advice=0.5),
    "18 knobs x 5, three to an axis": World(knobs=18, options=5, per_axis=3),
}
SAMPLERS = ("guided", "greedy", "tpe")


def plot(curves, path):
    figure, panels = plt.subplots(1, 3, figsize=(10, 3), sharey=True, layout="constrained")
    for panel, name in zip(panels, WORLDS, strict=False):
        for sampler in SAMPLERS:
            panel.plot(range(1, 41), np.mean(curves[name, sampler], axis=0)[:40], label=sampler)
        panel.axhline(0.85, color="grey", linewidth=0.6)
        panel.set(title=name, xlabel="renders")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("true likeness of the best picture")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--budget", type=int, default=80)
    parser.add_argument("--plot", help="Save the convergence plot here.")
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    curves = {}
    for name, world in WORLDS.items():
        cells = []
        for sampler in SAMPLERS:
            found = curves[name, sampler] = [
                replace(world, seed=s).curve(arguments.budget, sampler) for s in range(arguments.worlds)
            ]
            renders = median(renders_to(0.85, curve) for curve in found)
            cells.append(f">{arguments.budget}" if renders > arguments.budget else f"{renders:g}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    if arguments.plot:
        plot(curves, arguments.plot)
