"""Clip-art shapes, each drawn by a pen whose square runs from -1 to 1, with y pointing down."""

import math
from collections.abc import Callable

from PIL import ImageDraw

INK = "#202020"


class Pen:
    def __init__(self, canvas: ImageDraw.ImageDraw, x: float, y: float, radius: float) -> None:
        self.canvas, self.x, self.y, self.radius = canvas, x, y, radius
        self.width = max(2, round(radius / 45))

    def oval(self, fill: str, x: float, y: float, rx: float, ry: float | None = None) -> None:
        ry = ry or rx
        self.canvas.ellipse(self._place(x - rx, y - ry, x + rx, y + ry), fill, INK, self.width)

    def box(self, fill: str, *corners: float) -> None:
        self.canvas.rounded_rectangle(self._place(*corners), self.radius / 20, fill, INK, self.width)

    def shape(self, fill: str, *points: float) -> None:
        self.canvas.polygon(self._place(*points), fill)
        self.line(*points, *points[:2])

    def line(self, *points: float, color: str = INK, weight: int = 1) -> None:
        self.canvas.line(self._place(*points), color, self.width * weight, joint="curve")

    def _place(self, *points: float) -> list[float]:
        return [(self.y if i % 2 else self.x) + value * self.radius for i, value in enumerate(points)]


def _arc(x: float, y: float, rx: float, ry: float, start: int, end: int) -> list[float]:
    angles = [math.radians(start + (end - start) * step / 24) for step in range(25)]
    return [value for angle in angles for value in (x + rx * math.cos(angle), y + ry * math.sin(angle))]


def cat(pen: Pen, color: str) -> None:
    pen.line(*_arc(0.5, 0.4, 0.42, 0.45, 90, -40), color=color, weight=6)
    pen.oval(color, 0, 0.45, 0.52, 0.55)
    for side in (-1, 1):
        pen.shape(color, side * 0.52, -0.45, side * 0.5, -1, side * 0.1, -0.7)
        pen.oval(color, side * 0.22, 0.92, 0.18, 0.1)
    pen.oval(color, 0, -0.33, 0.56, 0.46)
    for side in (-1, 1):
        pen.oval("white", side * 0.22, -0.42, 0.12)
        pen.oval(INK, side * 0.22, -0.42, 0.035, 0.09)
        pen.line(*_arc(side * 0.1, -0.18, 0.1, 0.09, 0, 180))
        for tilt in (-0.12, 0, 0.12):
            pen.line(side * 0.3, -0.2 + tilt / 3, side * 0.85, -0.2 + tilt)
    pen.shape("pink", -0.07, -0.28, 0.07, -0.28, 0, -0.18)


def car(pen: Pen, color: str) -> None:
    pen.shape(color, -0.65, -0.05, -0.4, -0.52, 0.35, -0.52, 0.65, -0.05)
    pen.box(color, -1, -0.08, 1, 0.38)
    pen.shape("#dff3ff", -0.52, -0.1, -0.34, -0.44, -0.06, -0.44, -0.06, -0.1)
    pen.shape("#dff3ff", 0.02, -0.1, 0.02, -0.44, 0.3, -0.44, 0.51, -0.1)
    pen.oval("white", 0.9, 0.08, 0.07)
    for x in (-0.55, 0.55):
        pen.oval(INK, x, 0.38, 0.23)
        pen.oval("silver", x, 0.38, 0.11)


def apple(pen: Pen, color: str) -> None:
    pen.line(0, -0.45, 0.08, -0.92, color="#5b3a1a", weight=4)
    pen.shape("#3d8b37", 0.08, -0.72, 0.25, -0.95, 0.55, -0.95, 0.38, -0.72)
    pen.shape(color, *_arc(0.27, 0.12, 0.58, 0.75, -115, 115), *_arc(-0.27, 0.12, 0.58, 0.75, 65, 295))
    pen.line(*_arc(-0.27, 0.05, 0.4, 0.48, 190, 245), color="white", weight=3)


def fish(pen: Pen, color: str) -> None:
    pen.shape(color, 0.45, 0, 1, -0.45, 0.88, 0, 1, 0.45)
    pen.shape(color, -0.4, -0.38, 0.1, -0.72, 0.25, -0.3)
    pen.shape(color, -0.25, 0.38, 0.12, 0.64, 0.2, 0.3)
    pen.oval(color, -0.2, 0, 0.78, 0.47)
    pen.oval("white", -0.64, -0.1, 0.11)
    pen.oval(INK, -0.65, -0.1, 0.045)
    for x in (-0.65, -0.35, -0.1):
        pen.line(*_arc(x, 0, 0.26, 0.34, -55, 55))


def star(pen: Pen, color: str) -> None:
    tips = [(0.42 if i % 2 else 1, math.pi * i / 5) for i in range(10)]
    pen.shape(color, *(value for r, angle in tips for value in (r * math.sin(angle), -r * math.cos(angle))))


def heart(pen: Pen, color: str) -> None:
    pen.shape(color, *_arc(-0.45, -0.35, 0.47, 0.47, 135, 345), *_arc(0.45, -0.35, 0.47, 0.47, 195, 405), 0, 0.9)


def umbrella(pen: Pen, color: str) -> None:
    pen.line(0, -0.98, *_arc(-0.17, 0.75, 0.17, 0.2, 0, 180), weight=3)
    scallops = [value for x in (0.75, 0.25, -0.25, -0.75) for value in _arc(x, 0, 0.25, 0.13, 0, -180)]
    pen.shape(color, *_arc(0, 0, 1, 0.85, 180, 360), *scallops)
    pen.line(*_arc(0, 0, 0.5, 0.85, 180, 360))


def butterfly(pen: Pen, color: str) -> None:
    for side in (-1, 1):
        pen.oval(color, side * 0.38, 0.42, 0.36, 0.38)
        pen.oval(color, side * 0.52, -0.28, 0.48, 0.46)
        pen.oval("white", side * 0.6, -0.33, 0.14)
        pen.oval("white", side * 0.42, 0.48, 0.09)
        pen.line(0, -0.5, side * 0.1, -0.8, side * 0.25, -0.95)
    pen.oval(INK, 0, 0.08, 0.09, 0.55)
    pen.oval(INK, 0, -0.5, 0.12)


def tree(pen: Pen) -> None:
    pen.box("#7a4a21", -0.14, 0.4, 0.14, 1)
    for top in (-0.3, -0.65, -1):
        half = 0.9 + top * 0.45
        pen.shape("#1f6b34", 0, top, half, top + 0.85, -half, top + 0.85)


def house(pen: Pen) -> None:
    pen.box("#6b4a3a", 0.35, -0.85, 0.58, -0.3)
    pen.box("#f3e5c8", -0.75, -0.12, 0.75, 0.95)
    pen.shape("#6b4a3a", -0.98, -0.1, 0, -0.92, 0.98, -0.1)
    pen.box("#7a4a21", -0.52, 0.25, -0.1, 0.95)
    pen.box("#dff3ff", 0.12, 0.15, 0.56, 0.59)
    pen.line(0.34, 0.15, 0.34, 0.59)
    pen.line(0.12, 0.37, 0.56, 0.37)


def flower(pen: Pen) -> None:
    pen.line(0, 0, 0, 1, color="#1f6b34", weight=6)
    pen.shape("#3d8b37", 0, 0.8, 0.2, 0.45, 0.55, 0.42, 0.35, 0.75)
    for step in range(8):
        pen.oval("white", 0.42 * math.cos(step * math.pi / 4), -0.35 + 0.42 * math.sin(step * math.pi / 4), 0.21)
    pen.oval("#e8c35a", 0, -0.35, 0.25)


def clock(pen: Pen) -> None:
    pen.oval("#555555", 0, 0, 0.9)
    pen.oval("white", 0, 0, 0.78)
    for hour in range(12):
        x, y = math.sin(hour * math.pi / 6), math.cos(hour * math.pi / 6)
        pen.line(0.6 * x, 0.6 * y, 0.72 * x, 0.72 * y, weight=2)
    pen.line(-0.3, -0.22, 0, 0, 0.4, -0.42, weight=3)


def snowman(pen: Pen) -> None:
    pen.line(-0.85, -0.15, 0, 0.3, 0.85, -0.15, color="#5b3a1a", weight=3)
    pen.oval("white", 0, 0.48, 0.52)
    pen.oval("white", 0, -0.3, 0.36)
    pen.box(INK, -0.38, -0.64, 0.38, -0.54)
    pen.box(INK, -0.23, -1, 0.23, -0.55)
    for x, y in ((-0.13, -0.37), (0.13, -0.37), (0, 0.25), (0, 0.48), (0, 0.71)):
        pen.oval(INK, x, y, 0.045)
    pen.shape("#e0862d", 0, -0.29, 0.32, -0.21, 0, -0.17)


def sailboat(pen: Pen) -> None:
    pen.line(0, -1, 0, 0.6, weight=2)
    pen.shape("white", 0.06, -0.95, 0.8, 0.38, 0.06, 0.38)
    pen.shape("white", -0.06, -0.7, -0.65, 0.38, -0.06, 0.38)
    pen.shape("#7a4a21", -0.95, 0.5, 0.95, 0.5, 0.6, 0.92, -0.6, 0.92)


SUBJECTS: dict[str, Callable[[Pen, str], None]] = {
    shape.__name__: shape for shape in (cat, car, apple, fish, star, heart, umbrella, butterfly)
}
COMPANIONS: dict[str, Callable[[Pen], None]] = {
    shape.__name__: shape for shape in (tree, house, flower, clock, snowman, sailboat)
}
