"""The respects in which a picture is read. Each that applies becomes a knob of its name."""

from collections.abc import Sequence
from dataclasses import dataclass

from comfy_nodes.judge.phrases import COLORS
from comfy_nodes.judge.wording import begun

from . import vocabulary

# Facts about a picture, on which aspects and words depend.
PERSON = "Answer yes or no. Is the main subject of this image a person?"
LETTERING = "Answer yes or no. Is there any text in this image?"
MINOR = "Answer yes or no. Is there a child or a teenager in this image?"

COLOR_OF = begun("What color is the {thing}?", "The color of the {thing} is")
ANOTHER_NAME = begun('What else could the "{thing}" in this image be called?', "Another name for it is")


@dataclass(frozen=True)
class Aspect:
    questions: Sequence[str] = ()
    """For the vision model. They may name the `{subject}` and the `{object}`."""
    vocabulary: Sequence[str] = ()
    needs: str = ""
    """A fact without which the aspect does not apply."""
    only: str = ""
    """A pattern that the model's phrases must have. Others answer some other question."""
    is_noun: bool = False
    """Whether its phrases name things, and so keep their articles."""
    has_color: bool = False
    """Whether its thing is also offered with its colour, which the model seldom says unasked."""
    is_look: bool = False
    """Whether it is about how the picture looks, and not about what it shows."""
    has_one_answer: bool = False
    """Whether the model says yes to wrong phrases so often that references share only what it says of each."""
    least_match: float = 1.0
    """How well the embedding must see a phrase for it to enter a first draft."""


_NOT_A_BACKDROP = r"^(?!.*\b(background|backdrop|style|cartoon)$)"

# The most telling come first, since the last are left out where a prompt must be short.
ASPECTS = {
    "subject": Aspect(
        [begun("What is the main subject of this image?", "The main subject is"), begun("What do you see?", "I see")],
        only=rf"{_NOT_A_BACKDROP}(?!.*\b(painting|drawing|sketch|poster|artwork|pattern|wall)\b)",
        is_noun=True,
        has_color=True,
    ),
    "medium": Aspect(vocabulary=vocabulary.MEDIA, is_look=True),
    "style": Aspect([begun("What art style is this?", "The art style is")], vocabulary.STYLES, is_look=True),
    "object": Aspect(
        [begun("What objects are in this image?", "There is {subject} and")],
        only=rf"{_NOT_A_BACKDROP}(?!(\w+ing|his|her|its|their)\b)",
        is_noun=True,
        has_color=True,
    ),
    "setting": Aspect(
        [begun("Where is this scene set?", "The scene is set in")], only=_NOT_A_BACKDROP, is_noun=True, least_match=1.7
    ),
    "background_color": Aspect(
        [begun("What color is the background?", "The color of the background is")],
        only=rf"\b(dark|{'|'.join(sorted(COLORS))})$",
        has_one_answer=True,
        least_match=0.2,
    ),
    "background_pattern": Aspect(
        [
            begun("Is the background plain, or what pattern does it have?", "The pattern of the background is"),
            begun("What pattern does the background have?", "The background has a pattern of"),
            begun("What is the background?", "The background is a"),
        ],
        vocabulary.BACKDROPS,
        only=_NOT_A_BACKDROP,
        has_one_answer=True,
        least_match=0.4,
    ),
    "clothing": Aspect([begun("What is the person wearing?", "The person is wearing")], needs=PERSON, is_noun=True),
    "hair": Aspect([begun("What does the person's hair look like?", "The person has")], needs=PERSON, only=" hair$"),
    "action": Aspect([begun("What is the main subject doing?", "I see {subject} that is")], only=r"^\w+ing\b"),
    "lettering": Aspect([begun("What does the text say?", 'The text says "')], needs=LETTERING),
    "lighting": Aspect(vocabulary=vocabulary.LIGHTING, is_look=True),
    "camera": Aspect(vocabulary=vocabulary.CAMERA, is_look=True),
    "colors": Aspect(vocabulary=vocabulary.PALETTES, is_look=True),
    "detail": Aspect(
        [begun("What objects are in this image?", "Besides {subject} and {object}, there is")],
        only=_NOT_A_BACKDROP,
        is_noun=True,
    ),
}
