"""The keys of a space file, and what follows from them."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from comfy_nodes.common.defaults import MAX_SEED
from comfy_nodes.common.never import forbidden_word
from comfy_nodes.common.rubric import LIKENESS, Axis, KnobQuestion, Match, Rubric
from comfy_nodes.common.safety import is_of_a_minor, is_sexual, is_unsafe

from .aspects import is_beside_the_point
from .candidate import Value
from .dialects import Dialect, default_template
from .knobs import AxisSettings, JudgeSettings, Knob, Section, Texts, WiringSettings
from .wildcard_syntax import find_wildcard_syntax
from .wording import as_text, slots

MAX_KNOBS = 64


def emphasis_param(knob: str) -> str:
    return f"{knob}.emphasis"


class SpaceDefinition(Section):
    name: Annotated[str, Field(max_length=200)] = "study"
    """Names the study and its folder. Default: the file's name."""
    template: str = ""
    """The prompt, with a {slot} for each knob. Default: the knobs in order."""
    dialect: Dialect | None = None
    """How the generator wants to be told. It words and orders the knobs that a draft has. Default: the workflow's."""
    prefix: str = ""
    """Fixed words in front of the default template, such as a LoRA's trigger."""
    negative: str | None = None
    """A template too. Default: the workflow's own negative."""
    reference: Path | list[Path] | None = None
    """The picture to match. Of a list or a folder, what its pictures share. Paths are relative to this file."""
    workflow: Path | None = None
    """API or editor JSON, or a PNG or WebP that ComfyUI saved."""
    renderer: Literal["comfyui", "sketch"] = "comfyui"
    """`sketch` is the demo's stand-in, which draws clip art."""
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 12345
    """The render seed, fixed while searching."""
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    """Stop searching at this score."""
    match: Match = "all"
    """What the reference is meant for: everything, its look alone, or its content alone."""
    left_out: Texts | None = None
    """The knobs and axes that stay out of prompt and score. Default: those in which several references differ."""
    never: Texts = []
    """Words that may not enter a positive prompt, from any source: a list, text with commas, or `__name__`."""
    wildcards: Texts = []
    """Folders of wildcard files. Default: `wildcards` beside this file, or else this file's folder."""
    judge: JudgeSettings = JudgeSettings()
    wiring: WiringSettings = WiringSettings()
    axes: dict[str, AxisSettings] = {}
    """Weights and questions. An axis needs no knob."""
    open: bool = False
    """Whether the judge may add knobs. With none given, it drafts them all. The first options are tried first."""
    vocabulary: dict[str, Texts] = {}
    """By knob: more phrases for the judge to choose from, such as `style: __my_styles__`."""
    knobs: Annotated[dict[str, Knob], Field(max_length=MAX_KNOBS)] = {}
    """What to vary: a list of options, or a mapping with more settings."""
    warm_starts: list[dict[str, Any]] = []
    """Your own first guesses. Each may leave knobs out."""
    prompts: Texts = []
    """Whole prompts to render first, as they are."""

    _file: Path | None = None
    _word_lists: dict[str, list[str]] = {}
    _grown: dict[str, list[str]] = {}

    @field_validator("reference", mode="before")
    @classmethod
    def _only_paths(cls, value: Any) -> Any:
        """Pydantic would name each of the forms that it has tried."""
        if not all(isinstance(one, str | Path) for one in (value if isinstance(value, list) else [value])):
            raise ValueError("this must be a path, or a list of paths. Put one that holds ': ' or a bracket in quotes")
        return value

    @property
    def references(self) -> list[Path]:
        return [self.reference] if isinstance(self.reference, Path) else self.reference or []

    @property
    def word_lists(self) -> dict[str, list[str]]:
        """The `vocabulary`, with its wildcards expanded."""
        return self._word_lists

    @property
    def grown(self) -> dict[str, list[str]]:
        """By knob, those of its options that the judge has added."""
        return self._grown

    @property
    def file(self) -> Path | None:
        """The user's file that the space came from. None for a shipped space, or one made in Python."""
        return self._file

    @property
    def judges_locally(self) -> bool:
        """Whether this process asks the judge, be its model here or on a judge server, and not ComfyUI."""
        return self.judge.where != "graph" or self.renderer == "sketch"

    @cached_property
    def shape(self) -> dict[str, Any]:
        """All that decides which prompts the space makes and how they are scored."""
        return self.model_dump(include={"template", "negative", "knobs", "axes", "never", "match"})

    @cached_property
    def judged_knobs(self) -> dict[str, Knob]:
        """The knobs that the judge can read in a picture: those that put options into the positive prompt."""
        spoken = slots(self.template)
        return {name: knob for name, knob in self.knobs.items() if knob.is_words and name in spoken}

    @cached_property
    def open_knobs(self) -> list[str]:
        return [name for name, knob in self.judged_knobs.items() if knob.open]

    @cached_property
    def params(self) -> dict[str, Sequence[Value]]:
        """Every param of a trial, with the values that it can take."""
        weights = {emphasis_param(name): knob.weights for name, knob in self.knobs.items() if knob.emphasis}
        return {**{name: knob.values for name, knob in self.knobs.items()}, **weights}

    @property
    def size(self) -> int:
        return math.prod(len(values) for values in self.params.values())

    def axis_of(self, knob: str) -> str:
        return self.knobs[knob].axis or knob

    def weight_of(self, axis: str) -> float:
        if axis in self.axes:
            return self.axes[axis].weight
        if axis == LIKENESS and axis not in self.axis_names:
            return self.rubric.weights[LIKENESS]
        return 0 if is_beside_the_point(axis, self.match) else 1

    @cached_property
    def axis_names(self) -> list[str]:
        return list(dict.fromkeys([*map(self.axis_of, self.judged_knobs), *self.axes]))

    @cached_property
    def rubric(self) -> Rubric:
        axes = {}
        for name in self.axis_names or Rubric.parse("").axes:
            axes[name] = Axis(weight=self.weight_of(name), question=self.axes.get(name, AxisSettings()).question)
        for name, knob in self.judged_knobs.items():
            axes[self.axis_of(name)].knobs[name] = KnobQuestion(options=knob.options, open=knob.open)
        return Rubric(axes=axes, match=self.match)

    def allows(self, text: str) -> bool:
        return not forbidden_word(text, self.never)

    def admits(self, phrase: str) -> bool:
        """Whether the tool may write this by itself. It never joins a minor with anything sexual, on any knobs."""
        if not self.allows(phrase) or is_unsafe(phrase) or find_wildcard_syntax(phrase):
            return False
        if is_of_a_minor(phrase):
            return not self.can_say(is_sexual)
        return not (is_sexual(phrase) and self.can_say(is_of_a_minor))

    def can_say(self, is_such: Callable[[str], bool]) -> bool:
        """Whether any prompt can hold such a text."""
        knobs = [self.knobs[name] for name in slots(self.template) if name in self.knobs]
        texts = [self.template, self.prefix, *(text for knob in knobs for text in (knob.form, *knob.options))]
        return any(map(is_such, texts))

    @property
    def default_template(self) -> str:
        in_negative = slots(self.negative or "")
        names = [name for name, knob in self.knobs.items() if not knob.input and name not in in_negative]
        return default_template(names, self.dialect, as_text(self.prefix))
