"""How the judge words its questions.

An open question has two lines: what is asked, and the start of the answer, which we say for the model. It then has no
room for a preamble, a list or a refusal, and can only go on with the words that we want.
"""

import re


def topic(axis: str, knob: str | None = None) -> str:
    """How a question names a knob: `colour` on the axis `clothing` is the clothing colour."""
    words = [*re.split(r"[_\s]+", axis), *re.split(r"[_\s]+", knob or axis)]
    return " ".join(word for word in dict.fromkeys(words) if not word.isdigit()) or "detail"


def claim(subject: str, option: str) -> str:
    # What varies comes last, so that the questions on one knob share their opening tokens.
    return f'Answer yes or no. Does this image show the {subject} "{option}"?'


def caption(subject: str, option: str) -> str:
    """For the embedding model, which reads `pixel art style` better than `pixel art medium` or a sentence."""
    return f"{option} {'style' if subject == 'medium' else subject}"


def open_question(subject: str, question: str = "") -> str:
    if question:
        return begun(question, "The answer is")
    return begun(f"What is the {subject} in this image?", f"The {subject} is")


def begun(question: str, start_of_answer: str) -> str:
    return f"{' '.join(question.split())}\n{start_of_answer}"


def question_and_start(text: str) -> tuple[str, str]:
    question, _, start = text.partition("\n")
    return question, start


def asks_for_a_quote(text: str) -> bool:
    return question_and_start(text)[1].endswith('"')
