"""Keep a prompt within what its text encoder reads at once."""

import math
import re

from ..space import SearchSpace

CLIP_TOKENS = 75  # CLIP reads a longer prompt in pieces of this size, which do not see each other.
LEAST_ROOM = 50  # A long prefix fills pieces of its own.
LETTERS_PER_TOKEN = 8  # CLIP has one token for a common word, and more for a long one.


def fits(space: SearchSpace) -> bool:
    """Whether its longest prompt does. The encoders that want prose or JSON take more than we write."""
    if space.dialect not in ("phrases", "tags"):
        return True
    longest = {name: max(knob.options, key=_tokens) for name, knob in space.judged_knobs.items()}
    pieces = math.ceil((_tokens(space.prefix) + LEAST_ROOM) / CLIP_TOKENS)
    return _tokens(space.candidate(longest).prompt) <= pieces * CLIP_TOKENS


def _tokens(text: str) -> int:
    """An estimate, since the tokenizer is on the server."""
    return sum(math.ceil(len(piece) / LETTERS_PER_TOKEN) for piece in re.findall(r"[^\W\d]+|\S", text))
