"""What the two witnesses see in one picture, with their taste for the words taken off."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from comfy_nodes.common.measurement import Questions
from comfy_nodes.judge.evidence import BIAS_SHARE, EMBEDDING_SCALE, unit_of
from comfy_nodes.judge.judge import BLANK, Judge
from comfy_nodes.judge.reading import ANCHORS


@dataclass(frozen=True)
class View:
    judge: Judge
    picture: Image.Image

    def wordings(self, questions: Iterable[str]) -> dict[str, dict[str, float]]:
        asked = Questions(wordings=list(questions))
        return self.judge.measure(self.picture, asked).wordings if asked else {}

    def matches(self, captions: Iterable[str]) -> dict[str, float]:
        """The embedding's evidence for each caption."""
        asked = Questions(matches=list(captions))
        if not asked:
            return {}
        seen, blank = (self.judge.measure(picture, asked).matches for picture in (self.picture, BLANK))
        return {text: EMBEDDING_SCALE * (seen[text] - BIAS_SHARE * blank[text]) for text in seen}

    def votes(self, claims: Iterable[str]) -> dict[str, float]:
        """The vision model's evidence for each claim, in its own unit."""
        asked = Questions(claims=list(claims))
        if not asked:
            return {}
        seen = self.judge.measure(self.picture, asked).log_odds
        blank = self.judge.measure(BLANK, Questions(claims=[*ANCHORS, *asked.claims])).log_odds
        unit = unit_of(np.array([blank[anchor] for anchor in ANCHORS]))
        return {claim: (seen[claim] - BIAS_SHARE * blank[claim]) / unit for claim in seen}
