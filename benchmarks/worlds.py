"""Simulated generators and judges, of other sizes and manners than those that the search was tuned on."""

import random
from dataclasses import dataclass
from statistics import fmean

import optimizer


@dataclass(frozen=True)
class World:
    seed: int = 0
    knobs: int = 6
    options: int = 10
    per_axis: int = 1
    noise: float = 0.06
    ignored: float = 0.08
    """The chance that a render ignores a knob."""
    advice: float | None = None
    """The share of knobs on which the judge's suggestion is right. None: it makes none."""
    band: tuple[float, float] = (0, 1)
    """The part of the scale that the judge uses."""
    graded: bool = False
    """Options run evenly from poor to right, instead of one standing out."""

    def space(self):
        knobs = {
            f"k{k}": {"axis": f"a{k // self.per_axis}", "options": [f"k{k}o{o}" for o in range(self.options)]}
            for k in range(self.knobs)
        }
        return optimizer.SearchSpace.from_dict({"knobs": knobs})

    def order(self, knob):
        """Best first."""
        return random.Random(f"{self.seed} {knob}").sample([f"{knob}o{o}" for o in range(self.options)], self.options)

    def likeness(self, candidate):
        rng, found = random.Random(f"{self.seed} {candidate.prompt} {candidate.seed}"), []
        for knob, option in candidate.knobs.items():
            rank = rng.randrange(self.options) if rng.random() < self.ignored else self.order(knob).index(option)
            place = 1 - rank / (self.options - 1)
            found.append(place if self.graded or rank == 0 else 0.6 * place**2)
        return found

    def __call__(self, candidate):
        rng, true, (low, high) = (
            random.Random(f"judge {self.seed} {candidate.prompt}"),
            self.likeness(candidate),
            self.band,
        )
        means = [fmean(true[start : start + self.per_axis]) for start in range(0, self.knobs, self.per_axis)]
        scores = [low + (high - low) * min(1, max(0, rng.gauss(mean, self.noise))) for mean in means]
        suggestions = []
        for knob, likeness in zip(candidate.knobs, true, strict=True) if self.advice is not None else ():
            belief = random.Random(f"belief {self.seed} {knob}")
            rank = 0 if belief.random() < self.advice else belief.randrange(1, self.options)
            suggestions += [f"set {knob}={self.order(knob)[rank]}"] * (likeness < 0.8)
        axes = {f"a{number}": {"score": score} for number, score in enumerate(scores)}
        return {"overall_score": fmean(scores), "axes": axes, "fix_suggestions": suggestions}

    def curve(self, trials, sampler="guided"):
        """After each render, the true likeness of the picture that the judge rates best."""
        seen = []

        def evaluate(candidate):
            report = self(candidate)
            seen.append(max([*seen[-1:], (report["overall_score"], fmean(self.likeness(candidate)))]))
            return report

        optimizer.optimize(self.space(), evaluate, trials, self.seed, sampler=sampler)
        return [true for _, true in seen]


def renders_to(target, curve):
    return next((count for count, score in enumerate(curve, 1) if score >= target), len(curve) + 1)
