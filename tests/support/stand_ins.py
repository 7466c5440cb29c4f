"""A generator and a vision model that agree on a trick: the prompt's bytes are the picture's pixels."""

import re

import numpy as np
from PIL import Image

SIDE = 24


def paint(text):
    return Image.frombytes("RGB", (SIDE, SIDE), text.encode().ljust(3 * SIDE * SIDE, b"\0"))


def text_in(picture):
    return picture.tobytes().rstrip(b"\0").decode(errors="ignore") if picture.size == (SIDE, SIDE) else ""


class ReadingModel:
    """Says yes to an option that the picture spells out, and describes `name=words;` as those words."""

    def __init__(self, confidence=1.0):
        self.confidence, self.looks, self.asked = confidence, 0, []
        self.network = self

    def modules(self):
        return []

    def verify(self):
        pass

    def look(self, picture):
        self.looks += 1
        return text_in(picture)

    def read(self, look, claims, answers=()):
        self.asked.append(len(claims))
        options = [re.search(r'"(.*)"\?$', claim, re.DOTALL)[1] for claim in claims]
        log_odds = [5.0 if re.search(rf"\b{re.escape(option)}\b", look) else -5.0 for option in options]
        fits = [0.0 if self.text(answer) in look else -15.0 * len(answer) for _, answer in answers]
        return self.confidence * np.array(log_odds), self.confidence * np.array(fits)

    def describe(self, look, questions):
        said = dict(re.findall(r"(\w+)=([^;]*);", look))
        return [tuple(next((v for k, v in said.items() if k in q), "").encode()) for q in questions]

    def text(self, tokens):
        return bytes(tokens).decode()
