"""How the judge words its questions, and tidies the answers."""

import re

_NO_ANSWER = re.compile(
    r"\b(sorry|cannot|can['\u2019]?t|unable|not (able|possible|visible|applicable|clear)|as an ai|unanswerable)\b"
    r"|^(i|there (is|are) no|no|none|nothing|unknown|unclear|n/a)\b",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(
    r"^(the|this) (\w+ ){0,4}?(image|picture|photo) (is( of)?|shows|features|depicts|consists of) ", re.IGNORECASE
)


def topic(axis: str, knob: str | None = None) -> str:
    """How a question names a knob: `colour` on the axis `clothing` is the clothing colour."""
    words = [*re.split(r"[_\s]+", axis), *re.split(r"[_\s]+", knob or axis)]
    return " ".join(word for word in dict.fromkeys(words) if not word.isdigit()) or "detail"


def claim(subject: str, option: str) -> str:
    # What varies comes last, so that the questions on one knob share their opening tokens.
    return f'Answer yes or no. Does this image show the {subject} "{option}"?'


def caption(subject: str, option: str) -> str:
    """For the embedding model, which reads `pixel art style` better than a sentence or the bare option."""
    return f"{option} {subject}"


def open_question(subject: str, question: str = "") -> str:
    question = question or f"What is the {subject} in this image?"
    return f"{question} Answer in a few words."


def tidy(answer: str) -> str:
    """The gist of an answer, or nothing for a refusal or an empty one."""
    text = _PREAMBLE.sub("", " ".join(answer.split())).strip(" ,;:*\"'").lower()
    if _NO_ANSWER.search(text) or not re.search(r"\w", text):
        return ""
    return text
