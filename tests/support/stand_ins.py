"""A generator and a vision model that agree on a trick: the prompt's bytes are the picture's pixels."""

import re
from dataclasses import dataclass

from PIL import Image

SIDE = 24


def paint(text):
    return Image.frombytes("RGB", (SIDE, SIDE), text.encode().ljust(3 * SIDE * SIDE, b"\0"))


def text_in(picture):
    return picture.tobytes().rstrip(b"\0").decode(errors="ignore") if picture.size == (SIDE, SIDE) else ""


class ReadingModel:
    """Says yes to an option that the picture spells out, and describes `name=words;` as those words."""

    def __init__(self, weights="stand-in", confidence=1.0):
        self.weights, self.confidence = weights, confidence
        self.asked = []  # For each look: the picture's text, and the options that it was asked about.
        self.network = self

    def modules(self):
        return []

    def verify(self):
        pass

    def look(self, picture):
        return ReadingLook(self, text_in(picture))

    def log_odds(self, text, option):
        return 5.0 if re.search(rf"\b{re.escape(option)}\b", text) else -5.0


@dataclass
class ReadingLook:
    model: ReadingModel
    text: str

    def read(self, claims, descriptions):
        options = [re.search(r'"(.*)"\?$', claim, re.DOTALL)[1] for claim in claims]
        self.model.asked.append((self.text, options))
        log_odds = [self.model.confidence * self.model.log_odds(self.text, option) for option in options]
        fits = [0.0 if answer in self.text else -30 * self.model.confidence for _, answer in descriptions]
        return log_odds, fits

    def describe(self, questions):
        said = dict(re.findall(r"(\w+)=([^;]*);", self.text))
        return [next((words for name, words in said.items() if name in question), "") for question in questions]
