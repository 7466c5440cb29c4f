"""How often the prompt for one reference is wholly right, with a real judge on stand-in generators.

stickers  No space. Emoji scenes of four parts. 8 renders.
gallery   No space. SDXL pictures, by subject and style. 8 renders.
styles    A list of 42 styles, and a reference that shows another subject. 6 renders.
"""

import argparse
import sys
from pathlib import Path
from statistics import median

import optimizer


def is_right(case, prompt):
    return all(case.likeness(prompt, seed) == 1 for seed in recover.FRESH_SEEDS)


def measure(job, cases, judge, *, with_caption):
    def count(prompts):
        return sum(map(is_right, cases, prompts))

    budgeted = [optimizer.calibrate(case.reference, case.render, case.space, case.renders, judge) for case in cases]
    unbounded = [optimizer.calibrate(case.reference, case.render, case.space, None, judge) for case in cases]
    print(
        f"{job}, right of {len(cases)}:",
        f"first render {count(result.study.trials[0].user_attrs['prompt'] for result in budgeted)},",
        f"after {cases[0].renders} renders {count(result.prompt for result in budgeted)},",
        f"stopping by itself {count(result.prompt for result in unbounded)}",
        f"(median {median(result.renders for result in unbounded):g} renders)",
        flush=True,
    )
    if with_caption:
        print(f"{job}, a caption: {count(recover.caption(case, judge) for case in cases)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder with recover.py and its generators")
    parser.add_argument("--jobs", nargs="+", default=["stickers", "gallery", "styles"])
    parser.add_argument("--judge", default="HuggingFaceTB/SmolVLM-500M-Instruct")
    parser.add_argument("--caption", action="store_true", help="also try the judge's own caption as the prompt")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.folder))
    import recover

    pictures = recover.Gallery(arguments.folder / "sdxl")
    jobs = {"stickers": recover.stickers(), "gallery": recover.gallery(pictures), "styles": recover.styles(pictures)}
    for name in arguments.jobs:
        measure(name, list(jobs[name]), arguments.judge, with_caption=arguments.caption)
