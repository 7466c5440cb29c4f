"""With `match: style` or `subject`, the references decide only a part of the prompt. The rest is the user's own."""

import re

from .candidate import Candidate
from .dialects import quoted_for
from .space import SearchSpace
from .wording import as_text, fill

SLOTS = {"style": "{subject}", "subject": "{style}"}
"""By `match`: what stands in a reusable prompt for the user's own part."""

_MARK = "\ue000"  # A private-use character, which holds the slot's place while the template is filled.


def with_own_part(space: SearchSpace, text: str) -> SearchSpace:
    """A written space whose prompts open with the text, in place of those knobs that the references do not decide."""
    if space.match == "all" or not space.knobs or _always_says(space, text):
        return space
    idle = _idle_knobs(space)
    return _opened_by(space.without(idle) if len(idle) < len(space.knobs) else space, text)


def own_part(space: SearchSpace) -> str | None:
    """The whole prompt of the user's that every other prompt holds too."""
    return next((text for text in space.prompts if _always_says(space, text)), None)


def reusable_prompt(space: SearchSpace, candidate: Candidate) -> str | None:
    """The candidate's prompt with a slot for the user's own part."""
    if space.match == "all" or not candidate.params:
        return None
    slot = SLOTS[space.match]
    if own := own_part(space):
        return candidate.prompt.replace(_as_written(space, own), slot, 1)
    if idle := _idle_knobs(space):
        return space.candidate(candidate.params | dict.fromkeys(idle, "") | {idle[0]: slot}, candidate.added).prompt
    return _opened_by(space, _MARK).candidate(candidate.params, candidate.added).prompt.replace(_MARK, slot)


def _opened_by(space: SearchSpace, text: str) -> SearchSpace:
    if space.template == space.default_template:
        space = space.with_keys(prefix=", ".join(filter(None, [space.prefix, text])))
        return space.with_keys(template=space.default_template)
    written = as_text(quoted_for(space.dialect, text))
    # In JSON, it goes into the first text.
    before, quote, after = space.template.partition('": "') if space.dialect == "json" else ("", "", space.template)
    return space.with_keys(template=f"{before}{quote}{written}, {after}")


def _always_says(space: SearchSpace, text: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(_as_written(space, text))}(?!\w)", fill(space.template, {})))


def _idle_knobs(space: SearchSpace) -> list[str]:
    return [knob for knob in space.judged_knobs if not space.weight_of(space.axis_of(knob))]


def _as_written(space: SearchSpace, text: str) -> str:
    return quoted_for(space.dialect, text.strip().rstrip(".,"))
