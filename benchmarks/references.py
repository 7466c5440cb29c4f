"""Several references as one goal, and a study for each, with a real judge on stand-in generators.

styles  Two SDXL pictures of one style, a list of 42 styles, and a third subject to draw. 6 renders.
scenes  Three emoji scenes that share two of their four parts. Right means those two, and no word for the others.
odd     Three pictures with something in common, with and without a stranger. Right means that just it is named.
each    24 SDXL references on one template: separate studies, against one call that shares their renders.
"""

import argparse
import random
import sys
import time
from dataclasses import astuple
from itertools import combinations
from pathlib import Path

import optimizer
from bridge.judges import LocalJudge
from bridge.references import References
from optimizer.calibration.narrowing import without_odd_ones
from optimizer.study.revising import Judging

FRESH_SEEDS = range(900, 916)


def styles(args):
    gallery = open_gallery(args.folder)
    for turn in range(len(gallery.subjects)):
        right = 0
        for drawn, style in turned(gallery, turn):
            references = [gallery.picture(subject, style) for subject in gallery.subjects if subject != drawn]
            text = gallery.subjects[drawn]["prompt"]
            keys = {"match": "style", "prompt": text} if args.drafted else {"space": list_of_styles(gallery, text)}
            result = optimizer.calibrate(references, gallery.render, trials=6, judge=args.judge, **keys)
            right += tell(gallery.choice(result.prompt, 0) == (drawn, style), style, result, args)
        print(f"styles, turn {turn}: {right} of 24 right", flush=True)


def scenes(args):
    right, renders = 0, 0
    for number in range(args.first, args.first + args.sets):
        references, wanted = three_scenes(number)
        result = optimizer.calibrate(references, stickers.STICKERS.render, judge=args.judge)
        # The generator leaves to chance what a prompt does not name.
        drawn = zip(*(astuple(stickers.STICKERS.scene(result.prompt, seed)) for seed in FRESH_SEEDS), strict=True)
        named = {at: values[0] for at, values in enumerate(drawn) if len(set(values)) == 1}
        right, renders = right + tell(named == wanted, wanted, result, args), renders + result.renders
    print(f"scenes: {right} of {args.sets} right, in {renders / args.sets:.1f} renders each", flush=True)


def odd(args):
    gallery, sets = open_gallery(args.folder), {"all": [], "subject": [], "style": []}
    subjects, looks = list(gallery.subjects), [style for _, style in gallery.references()]
    for number in range(args.first, args.first + args.sets):
        rng = random.Random(f"stranger {number}")
        (subject, other_subject), (*three_looks, other_look) = rng.sample(subjects, 2), rng.sample(looks, 4)
        members, shared = three_scenes(number)
        parts = [rng.choice([one for one in values if one != shared.get(at)]) for at, values in enumerate(all_parts())]
        sets["all"].append((members, stickers.draw(stickers.Scene(*parts), rng)))
        stranger = gallery.picture(other_subject, other_look)
        sets["subject"].append(([gallery.picture(subject, look) for look in three_looks], stranger))
        sets["style"].append(([gallery.picture(one, three_looks[0]) for one in subjects], stranger))
    for match, cases in sets.items():
        found = sum(odd_among([*members, stranger], match, args) == ["picture 4"] for members, stranger in cases)
        false = sum(bool(odd_among(members, match, args)) for members, _ in cases)
        print(f"odd, match {match}: {found} of {len(cases)} strangers named; without them, {false} false alarms")


def each(args):
    gallery = open_gallery(args.folder)
    for drawn, subject in gallery.subjects.items():
        truths = turned(gallery, 0)
        references = [gallery.picture(*truth) for truth in truths]
        keys = {"space": list_of_styles(gallery, subject["prompt"]), "trials": args.trials or None, "judge": args.judge}
        for name, groups in (("separate", [[reference] for reference in references]), ("each", [references])):
            started, calls = time.monotonic(), []

            def render(*request, calls=calls):
                calls.append(request)
                return gallery.render(*request)

            results = [result for group in groups for result in optimizer.calibrate(group, render, each=True, **keys)]
            found = zip(results, truths, strict=True)
            right = sum(tell(gallery.choice(one.prompt, 0)[1] == style, style, one, args) for one, (_, style) in found)
            seconds = time.monotonic() - started
            print(
                f"{name}, drawing the {drawn}: {right} of 24 right, {len(calls)} renders, {seconds:.0f} s", flush=True
            )


def odd_among(pictures, match, args):
    space = optimizer.SearchSpace.from_dict({"open": True, "match": match})
    judging = without_odd_ones(Judging(LocalJudge(args.judge), References.open(pictures)), space)
    return [judging.references.names[position] for position in judging.odd]


def three_scenes(number):
    """The pictures, and by their position the two parts that they share."""
    parts, rng = all_parts(), random.Random(f"set {number}")
    pairs = list(combinations(range(len(parts)), 2))
    shared = pairs[number % len(pairs)]
    columns = [[rng.choice(values)] * 3 if at in shared else rng.sample(values, 3) for at, values in enumerate(parts)]
    pictures = [stickers.draw(stickers.Scene(*row), rng) for row in zip(*columns, strict=True)]
    return pictures, {at: columns[at][0] for at in shared}


def all_parts():
    lists = stickers.ANIMALS, stickers.THINGS, stickers.COLOURS, stickers.PATTERNS
    return [sorted({*words.values()}) for words in lists]


def open_gallery(folder):
    return Gallery(folder / "sdxl")


def turned(gallery, turn):
    """Each visible style with a subject. The three turns give every pair once."""
    subjects = list(gallery.subjects)
    return [(subjects[(subjects.index(subject) - turn) % 3], style) for subject, style in gallery.references()]


def list_of_styles(gallery, subject):
    phrases = [style["phrase"] for style in gallery.styles.values()]
    return {"template": subject + ", {style}", "match": "style", "knobs": {"style": phrases}}


def tell(is_right, truth, result, args):
    if args.misses and not is_right:
        print(f"  {truth}: {result.prompt} ({result.score:.2f})", flush=True)
    return is_right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder with gallery.py, stickers.py and sdxl/")
    parser.add_argument("--jobs", nargs="+", default=["styles", "scenes", "odd", "each"])
    parser.add_argument("--judge", default="HuggingFaceTB/SmolVLM-500M-Instruct")
    parser.add_argument("--drafted", action="store_true", help="styles: with no list, so that the judge drafts one")
    parser.add_argument("--first", type=int, default=0, help="scenes: the first set's seed")
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--trials", type=int, default=6, help="each: 0 lets every study stop by itself")
    parser.add_argument("--misses", action="store_true", help="print the wrong prompts")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.folder))
    import stickers
    from gallery import Gallery

    for job in arguments.jobs:
        {"styles": styles, "scenes": scenes, "odd": odd, "each": each}[job](arguments)
