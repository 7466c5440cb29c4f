"""Whether an axis is about a picture's look or its content, as far as its name tells."""

import re

from comfy_nodes.common.rubric import Match

_LOOK = re.compile(
    r"\b(style|medium|media|artist|technique|look|light|lighting|colou?rs|palette|tone|mood|atmosphere|texture|film"
    r"|lens|camera|finish|grading)s?\b"
)
_CONTENT = re.compile(
    r"\b(subject|person|character|animal|creature|object|thing|product|companion|count|hair|face|expression|clothing"
    r"|clothes|outfit|accessory|pose|action|setting|scene|place|location|background)s?\b"
)


def is_beside_the_point(axis: str, match: Match) -> bool:
    """A name that says both, or neither, counts under any `match`."""
    name = axis.lower().replace("_", " ")
    is_look, is_content = bool(_LOOK.search(name)), bool(_CONTENT.search(name))
    if is_look == is_content:
        return False
    return match == ("subject" if is_look else "style")
