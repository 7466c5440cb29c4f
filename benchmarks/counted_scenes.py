"""Clip art with a counting knob: one to four things of one kind and colour, on a background."""

import random

from PIL import Image, ImageDraw

from bridge.sketch.scene import BACKGROUNDS, COLORS
from bridge.sketch.shapes import SUBJECTS, Pen
from optimizer import SearchSpace

CANVAS = 1024
COUNTS = ["one", "two", "three", "four"]
_DEMO = SearchSpace.load("demo").params
KNOBS = {"subject": _DEMO["subject"], "color": _DEMO["color"], "count": COUNTS, "background": _DEMO["background"]}


def draw_counted(scene, seed):
    rng, picture = random.Random(seed), Image.new("RGB", (CANVAS, CANVAS), "white")
    canvas = ImageDraw.Draw(picture)
    (background,) = BACKGROUNDS.keys() & scene["background"].split()
    BACKGROUNDS[background](canvas, rng)
    for corner in rng.sample(range(4), COUNTS.index(scene["count"]) + 1):
        x, y = (CANVAS * (0.27 + 0.46 * half + rng.uniform(-0.04, 0.04)) for half in divmod(corner, 2))
        SUBJECTS[scene["subject"]](Pen(canvas, x, y, CANVAS * rng.uniform(0.16, 0.2)), COLORS[scene["color"]])
    return picture.reduce(2)
