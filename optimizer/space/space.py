"""A validated space, and the candidates that it makes."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from bridge import MAX_SEED, Axis, Choice, Request, Rubric

from .knobs import AxisSettings, JudgeSettings, Knob, Section, Texts, WiringSettings
from .wording import fill, forbidden_word, slots

Value = str | float
MAX_KNOBS = 64


def emphasis_param(knob: str) -> str:
    return f"{knob}.emphasis"


@dataclass(frozen=True)
class Candidate:
    """One thing to render."""

    knobs: dict[str, Value]
    prompt: str
    negative: str
    seed: int
    inputs: dict[str, Value] = field(default_factory=dict)
    """Node inputs by address, such as `KSampler.cfg`."""
    params: dict[str, Value] = field(default_factory=dict)
    """The trial's params: the knobs, and `<knob>.emphasis`."""
    added: dict[str, list[str]] = field(default_factory=dict)
    """The judge's own phrases on open knobs."""

    @cached_property
    def recipe(self) -> str:
        """Equal for two candidates that differ in nothing but the seed."""
        return json.dumps([self.prompt, self.negative, sorted(self.inputs.items())])


class SearchSpace(Section):
    """What to vary in a prompt, and how to judge the result.

    >>> space = SearchSpace.from_dict({"knobs": {"animal": ["cat", "fox"], "light": ["", "at dusk"]}})
    >>> space.candidate({"animal": "fox", "light": ""}).prompt
    'fox'
    """

    name: Annotated[str, Field(max_length=200)] = "study"
    """Names the study and its folder. Default: the file's name."""
    template: str = ""
    """The prompt, with a {slot} for each knob. Default: the knobs in order."""
    negative: str | None = None
    """A template too. Default: the workflow's own negative."""
    reference: Path | None = None
    """The picture to match. Paths are relative to this file."""
    workflow: Path | None = None
    """API or editor JSON, or a PNG or WebP that ComfyUI saved."""
    renderer: Literal["comfyui", "sketch"] = "comfyui"
    """`sketch` is the demo's stand-in, which draws clip art."""
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] = 12345
    """The render seed, fixed while searching."""
    target: Annotated[float, Field(gt=0, le=1)] | None = None
    """Stop searching at this score."""
    never: Texts = []
    """Words that may not enter a positive prompt, from any source."""
    wildcards: Texts = []
    """Folders of wildcard files. Default: `wildcards` beside this file, or else this file's folder."""
    judge: JudgeSettings = JudgeSettings()
    wiring: WiringSettings = WiringSettings()
    axes: dict[str, AxisSettings] = {}
    """Weights and questions. An axis needs no knob."""
    knobs: Annotated[dict[str, Knob], Field(min_length=1, max_length=MAX_KNOBS)]
    """What to vary: a list of options, or a mapping with more settings."""
    warm_starts: list[dict[str, Any]] = []
    """Your own first guesses. Each may leave knobs out."""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "SearchSpace":
        """Read a space file, or the shipped space of that name. Raises `SpaceError` with the line and the remedy."""
        from .loading import load

        return load(Path(path))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "SearchSpace":
        """The same from a file's contents. Paths are relative to the working folder."""
        from .loading import Document, build

        return build(Document("space", dict(data)), Path())

    @cached_property
    def words(self) -> dict[str, Knob]:
        """The knobs that the judge can read in a picture: those that put options into the positive prompt."""
        spoken = slots(self.template)
        return {name: knob for name, knob in self.knobs.items() if knob.is_words and name in spoken}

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
        return self.axes[axis].weight if axis in self.axes else 1

    @cached_property
    def axis_names(self) -> list[str]:
        return list(dict.fromkeys([*map(self.axis_of, self.words), *self.axes]))

    @cached_property
    def rubric(self) -> Rubric:
        axes = {name: Axis(**self.axes.get(name, AxisSettings()).model_dump()) for name in self.axis_names}
        for name, knob in self.words.items():
            axes[self.axis_of(name)].knobs[name] = Choice(options=knob.options, open=knob.open)
        return Rubric(axes=axes) if axes else Rubric.parse("")

    def candidate(
        self, params: Mapping[str, Value], added: Mapping[str, Sequence[str]] | None = None, seed: int | None = None
    ) -> Candidate:
        """A knob that `params` leaves out says nothing."""
        extra = {name: list(phrases) for name, phrases in (added or {}).items() if phrases}
        knobs = {name: params[name] for name in self.knobs if name in params}
        phrases = {}
        for name, value in knobs.items():
            text, weight = str(value), params.get(emphasis_param(name), 1)
            text = f"({text}:{weight:g})" if text and weight != 1 else text
            phrases[name] = ", ".join(filter(None, [text, *extra.get(name, [])]))
        return Candidate(
            knobs=knobs,
            prompt=fill(self.template, phrases),
            negative=fill(self.negative or "", phrases),
            seed=self.seed if seed is None else seed,
            inputs={address: value for name, value in knobs.items() if (address := self.knobs[name].input)},
            params=dict(params),
            added=extra,
        )

    def allows(self, text: str) -> bool:
        return not forbidden_word(text, self.never)

    def request(self, candidate: Candidate, run_tag: str = "") -> Request:
        negative = None if self.negative is None else candidate.negative
        return Request(candidate.prompt, negative, candidate.seed, candidate.inputs, run_tag)
