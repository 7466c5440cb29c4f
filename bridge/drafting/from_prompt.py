"""Turn the phrases of an existing prompt into the text of a first space."""

import json
import re
from collections import Counter

from ..space.wording import as_text

MAX_KNOBS = 12

# Kinds of phrase that have ready alternatives: the words that give one away, and what else to try.
_KINDS = {
    "lighting": (
        r"light(ing)?|lit|sunlight|backlit|golden hour|shadows?",
        ["soft daylight", "golden hour sunlight", "hard studio light", "neon light", "candlelight"],
    ),
    "framing": (
        r"close-?up|shot|full body|angle|view",
        ["close-up", "medium shot", "wide shot", "low angle view", "view from above"],
    ),
    "style": (
        r"style|photo(graph(y|ic)?)?|painting|illustration|anime|render|watercolou?r|sketch|cinematic",
        ["photograph", "oil painting", "watercolor", "anime illustration", "3D render"],
    ),
    "colors": (
        r"colou?rs|tones|palette|monochrome|black and white",
        ["vivid colors", "pastel colors", "warm tones", "cool tones", "black and white"],
    ),
    "background": (
        r"background|backdrop",
        ["plain white background", "dark background", "city background", "forest background"],
    ),
}
# Nothing that a judge could see, or something that the workflow depends on.
_FIXED = re.compile(
    r"<\w+:|embedding:|\bBREAK\b"
    r"|(?i:masterpiece|quality|score_\d|\b\d+k\b|highres|absurdres|(highly|ultra)[ -]detailed)"
)
_PHRASE = re.compile(r"(?:\([^()]*\)|<[^<>]*>|\.(?=\S)|[^,.\n\uff0c\u3002])+")

_OPENING = """\
# Each phrase of the workflow's prompt is a knob. The search can only choose among the options listed here,
# so add your own: a few that look clearly different work best. "" leaves the phrase out.
# Name each knob for what it describes: the judge is asked about it by that name.
"""


def phrases_of(prompt: str) -> list[str]:
    return [phrase.strip() for phrase in _PHRASE.findall(prompt) if phrase.strip()]


def is_fixed(phrase: str) -> bool:
    return bool(_FIXED.search(phrase))


def draft_from_prompt(prompt: str) -> str:
    """Empty where the prompt has no phrase to vary."""
    knobs: dict[str, list[str]] = {}
    used: Counter[str] = Counter()

    def slot(match: re.Match[str]) -> str:
        phrase = match[0].strip()
        if len(knobs) == MAX_KNOBS or is_fixed(phrase) or re.search(r"[{}|]|__|^\W*$", phrase) or len(phrase) > 500:
            return as_text(match[0])
        is_subject = not knobs
        kind = "subject" if is_subject else _kind_of(phrase)
        used[kind] += 1
        name, options = kind, [phrase]
        if used[kind] > 1:
            name = f"{kind}_{used[kind]}"
        elif kind in _KINDS:
            options += _KINDS[kind][1]
        if not is_subject:
            options.append("")
        knobs[name] = list(dict.fromkeys(options))
        return match[0].replace(phrase, f"{{{name}}}")

    template = re.sub(r",(\s*,)+", ",", _PHRASE.sub(slot, prompt)).strip(", \n")
    lines = [f"template: {_quoted(template)}", "# target: 0.85  # stop searching at this score", "", "knobs:"]
    for name, options in knobs.items():
        lines += [f"  {name}:", *(f"    - {_quoted(option)}" for option in options)]
    return _OPENING + "\n".join(lines) + "\n" if knobs else ""


def _kind_of(phrase: str) -> str:
    for kind, (words, _) in _KINDS.items():
        if re.search(rf"\b({words})\b", phrase, re.IGNORECASE):
            return kind
    return "detail"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
