"""A knob's likely score in a picture of which only the vectors are known. It asks no model, so it suits thousands."""

import numpy as np

from ..common.measurement import Features, Measurement, unpacked
from ..common.rubric import WHOLE_LOOK
from .checklist import Checklist, OptionsMeasure
from .evidence import EMBEDDING_SCALE
from .likeness import likeness

MISSED = (
    0.4,
    1.5,
)  # Between these losses of the embedding's evidence, the reference's option goes from kept to gone.


def score_at_a_glance(checklist: Checklist, listed: OptionsMeasure, blank: Measurement, picture: Features) -> float:
    if listed.knob in WHOLE_LOOK:
        return likeness(checklist.features, picture, "style")
    shown = listed.options[0]
    match = float(unpacked(picture.content) @ unpacked(blank.meanings[shown.caption])) - shown.match_bias
    return float(np.interp(EMBEDDING_SCALE * (shown.match_in_reference - match), MISSED, (1, 0)))
