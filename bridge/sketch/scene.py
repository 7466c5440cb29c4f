"""Compose a scene from the words that a prompt holds. The seed moves things and fills in what the prompt omits."""

import random
import re
from collections.abc import Callable, Mapping

from PIL import Image, ImageDraw

from .shapes import COMPANIONS, SUBJECTS, Pen

SIZE = 512
_CANVAS = 2 * SIZE  # Drawn large and scaled down, since Pillow does not smooth edges.
COLORS = {
    "red": "#e02424",
    "blue": "#2456e0",
    "green": "#22b038",
    "yellow": "#ffe11a",
    "purple": "#8e2fc9",
    "orange": "#ff8a14",
}


def draw(prompt: str, seed: int) -> Image.Image:
    rng = random.Random(f"{seed} {prompt}")
    words = re.findall(r"[a-z]+", prompt.lower())

    def named[T](things: Mapping[str, T]) -> T:
        return things[next((word for word in words if word in things), rng.choice(list(things)))]

    picture = Image.new("RGB", (_CANVAS, _CANVAS), "white")
    canvas = ImageDraw.Draw(picture)
    named(BACKGROUNDS)(canvas, rng)
    side = rng.choice((-1, 1))

    def pen(x: float, y: float, radius: float) -> Pen:
        x, y = 0.5 + side * x + rng.uniform(-0.02, 0.02), y + rng.uniform(-0.05, 0.05)
        return Pen(canvas, x * _CANVAS, y * _CANVAS, radius * rng.uniform(0.92, 1.05) * _CANVAS)

    named(COMPANIONS)(pen(0.26, 0.58, 0.22))
    named(SUBJECTS)(pen(-0.22, 0.47, 0.26), named(COLORS))
    return picture.reduce(2)


def _white(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    canvas.rectangle((0, 0, _CANVAS, _CANVAS), "white")


def _brick(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    for y in range(0, _CANVAS, 64):
        for x in range(-(y % 128), _CANVAS, 128):
            shade = rng.randint(-12, 12)
            canvas.rectangle((x, y, x + 128, y + 64), (158 + shade, 96 + shade, 76 + shade), "#d8d0c4", 4)


def _checkerboard(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    step = rng.randint(100, 136)
    for row, y in enumerate(range(0, _CANVAS, step)):
        for x in range(row % 2 * step, _CANVAS, 2 * step):
            canvas.rectangle((x, y, x + step, y + step), "#484848")


def _night(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    canvas.rectangle((0, 0, _CANVAS, _CANVAS), "#0b1026")
    for _ in range(140):
        canvas.circle((rng.randrange(_CANVAS), rng.randrange(_CANVAS)), rng.randint(1, 4), "white")
    x = rng.randint(150, _CANVAS - 150)
    canvas.circle((x, 100), 65, "#f4f1de")
    canvas.circle((x + 32, 84), 58, "#0b1026")


def _grass(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    canvas.rectangle((0, 0, _CANVAS, _CANVAS), "#6aa84f")
    for _ in range(2500):
        x, y = rng.randrange(_CANVAS), rng.randrange(_CANVAS + 50)
        shade = rng.choice(("#3f7d2c", "#8cc269", "#4f9138"))
        canvas.line((x, y, x + rng.randint(-14, 14), y - rng.randint(25, 60)), shade, 4)


def _cloudy(canvas: ImageDraw.ImageDraw, rng: random.Random) -> None:
    canvas.rectangle((0, 0, _CANVAS, _CANVAS), "#9fd0f2")
    for column, y in ((0, 110), (1, 90), (2, 190), (0, 900), (1, 930), (2, 380)):
        x = 170 + column * 340 + rng.randint(-50, 50)
        for dx, dy, radius in ((-80, 15, 42), (-25, -15, 60), (40, 0, 52), (90, 20, 36), (0, 22, 40)):
            canvas.circle((x + dx, y + dy), radius, "white")


BACKGROUNDS: dict[str, Callable[[ImageDraw.ImageDraw, random.Random], None]] = {
    "white": _white,
    "brick": _brick,
    "checkerboard": _checkerboard,
    "night": _night,
    "grass": _grass,
    "cloudy": _cloudy,
}
