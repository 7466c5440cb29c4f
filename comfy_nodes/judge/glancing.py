"""A knob's likely score in a picture of which only the vectors are known. It asks no model, so it suits thousands."""

import numpy as np

from ..common.measurement import Features, Measurement, unpacked
from ..common.rubric import WHOLE_LOOK
from .checklist import Checklist, Option, OptionsMeasure
from .evidence import EMBEDDING_SCALE
from .likeness import likeness

MISSED = (
    0.4,
    1.5,
)  # Between these losses of the embedding's evidence, the reference's option goes from kept to gone.


def score_at_a_glance(checklist: Checklist, listed: OptionsMeasure, blank: Measurement, picture: Features) -> float:
    look, content = likeness(checklist.features, picture, "style"), unpacked(picture.content)

    def seen(option: Option) -> float:
        return float(content @ unpacked(blank.meanings[option.caption])) - option.match_bias

    if listed.is_a_list_of_looks:
        return listed.nearness({option.text: seen(option) for option in listed.options}, look)
    if listed.knob in WHOLE_LOOK:
        return look
    shown = listed.options[0]
    return float(np.interp(EMBEDDING_SCALE * (shown.match_in_reference - seen(shown)), MISSED, (1, 0)))
