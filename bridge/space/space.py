"""A space as the rest of the optimizer uses it: loaded, checked, and making candidates."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from comfy_nodes.common.errors import SpaceError

from ..request import Request
from . import loading
from .candidate import Candidate, Value
from .definition import MAX_KNOBS, SpaceDefinition, emphasis_param
from .dialects import form_of, quoted_for
from .document import Document
from .knobs import Knob, as_list
from .wording import fill, split_weight

UNWANTED = "unwanted"  # The knob that the judge adds to a negative.


class SearchSpace(SpaceDefinition):
    """What to vary in a prompt, and how to judge the result.

    >>> space = SearchSpace.from_dict({"knobs": {"animal": ["cat", "fox"], "light": ["", "at dusk"]}})
    >>> space.candidate({"animal": "fox", "light": ""}).prompt
    'fox'
    """

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a space file, or the shipped space of that name. Raises `SpaceError` with the line and the remedy."""
        return loading.load(cls, Path(path))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The same from a file's contents. Paths are relative to the working folder."""
        return loading.build(cls, Document("space", dict(data)), Path())

    def with_keys(self, **keys: Any) -> Self:
        """A copy with other values, which are not checked. Unlike `model_copy`, it keeps nothing that was derived."""
        copy = self.model_construct(**{name: getattr(self, name) for name in type(self).model_fields} | keys)
        copy._file, copy._word_lists, copy._grown = self._file, self._word_lists, self._grown
        return copy

    def without(self, names: Collection[str]) -> Self:
        """A space that neither says nor scores these knobs and axes. Their slots stay empty."""
        gone = [name for name in self.judged_knobs if name in names or self.axis_of(name) in names]
        knobs = {name: knob for name, knob in self.knobs.items() if name not in gone}
        emptied = set(map(self.axis_of, gone)) - set(map(self.axis_of, knobs))
        axes = {name: axis for name, axis in self.axes.items() if name not in names and name not in emptied}
        space = self.with_keys(knobs=knobs, axes=axes)
        guesses = ({name: guess[name] for name in guess if name in space.params} for guess in self.warm_starts)
        return space.with_keys(
            template=space.default_template if self.template == self.default_template else self.template,
            warm_starts=list(filter(None, guesses)),
        )

    def new_options(self, knob: str, options: Sequence[str]) -> list[str]:
        """Check options that are to join a knob, by the rules for those in a file."""
        if knob not in self.judged_knobs:
            raise SpaceError(f"{knob} is not a knob with words. Use one of: {', '.join(self.judged_knobs)}.")
        listed = [*self.knobs[knob].options, *as_list(options)]
        checked = self.from_dict({"never": self.never, "wildcards": self.wildcards, "knobs": {knob: listed}})
        return [option for option in checked.knobs[knob].options if option not in self.knobs[knob].options]

    def with_options(self, added: Mapping[str, Sequence[str]]) -> Self:
        """A space with more options. Those that no knob can take, or that `never` forbids, are left out."""
        knobs = dict(self.knobs)
        for name, options in added.items():
            if name in knobs and knobs[name].options:
                every = list(dict.fromkeys([*knobs[name].options, *filter(self.allows, options)]))
                knobs[name] = Knob.model_validate(knobs[name].model_dump() | {"options": every})
        return self.with_keys(knobs=knobs)

    def with_growth(self, grown: Mapping[str, Sequence[str]]) -> Self:
        """A space with the judge's own options and knobs, as far as it is open to them and admits them."""
        space = self
        for name, phrases in grown.items():
            for phrase in phrases:  # One by one, since each bears on what is admitted next.
                larger = space._with_option(name, phrase) if space.admits(phrase) else space
                if larger is not space:
                    larger._grown = space.grown | {name: [*space.grown.get(name, []), phrase]}
                space = larger
        return space

    def with_gains(self, added: Mapping[str, Sequence[str]], grown: Mapping[str, Sequence[str]]) -> Self:
        """A space with the user's additions and the judge's. The user may have added to a knob of the judge's."""
        beginnings = {name: phrases[:1] for name, phrases in grown.items() if name not in self.knobs}
        enlarged = self.with_options(added)
        users = enlarged.with_growth(beginnings).with_options(added)
        # The user's words come first, since they bear on which of the judge's are admitted.
        admitted = {name: list(filter(users.admits, phrases)) for name, phrases in grown.items()}
        return enlarged.with_growth(admitted).with_options(added)

    def _with_option(self, name: str, option: str) -> Self:
        """Itself, where it has no place for the option."""
        if name in self.knobs:
            is_new = self.knobs[name].open and option not in self.knobs[name].options
            return self.with_options({name: [option]}) if is_new else self
        knob = Knob(options=[option], open=True, form=form_of(name, self.dialect or "phrases"))
        has_room = len(self.knobs) < MAX_KNOBS and (name != UNWANTED or self.negative is not None)
        is_wanted = self.open and name not in (self.left_out or ())
        if not (option and is_wanted and has_room and self.allows(knob.form)):
            return self
        space = self.with_keys(knobs=self.knobs | {name: knob})
        if name == UNWANTED:
            return space.with_keys(negative=", ".join(filter(None, [self.negative, f"{{{name}}}"])))
        is_default = not self.knobs or self.template == self.default_template
        return space.with_keys(template=space.default_template if is_default else f"{self.template}, {{{name}}}")

    def as_given(self, prompt: str) -> Candidate:
        """A whole prompt, which sets no knob."""
        return replace(self.candidate({}), prompt=prompt)

    def candidate(
        self, params: Mapping[str, Value], added: Mapping[str, Sequence[str]] | None = None, seed: int | None = None
    ) -> Candidate:
        """A knob that `params` leaves out says nothing."""
        extra = {name: list(phrases) for name, phrases in (added or {}).items() if phrases}
        knobs = {name: params[name] for name in self.knobs if name in params}
        phrases: dict[str, str] = {}
        inputs: dict[str, Value] = {}
        for name, value in knobs.items():
            text = _worded(str(value), self.knobs[name].form or "{}", params.get(emphasis_param(name)))
            phrases[name] = quoted_for(self.dialect, ", ".join(filter(None, [text, *extra.get(name, [])])))
            inputs |= dict.fromkeys(self.knobs[name].input, value)
        return Candidate(
            knobs=knobs,
            prompt=fill(self.template, phrases),
            negative=fill(self.negative or "", phrases),
            seed=self.seed if seed is None else seed,
            inputs=inputs,
            params=dict(params),
            added=extra,
        )

    def request(self, candidate: Candidate, run_tag: str = "") -> Request:
        negative = None if self.negative is None else candidate.negative
        return Request(candidate.prompt, negative, candidate.seed, candidate.inputs, run_tag)

    def known_params(self, candidate: Candidate) -> dict[str, Value]:
        """Those params of another space's candidate that this space has too."""
        return {name: value for name, value in candidate.params.items() if value in self.params.get(name, ())}

    def respell(self, old: Candidate) -> Candidate | None:
        """This space's way to say what a candidate of another space said, in any order. None if it has none.

        A knob that is new since then gets its empty option, or else no param at all.
        """
        if not old.params:
            return old if _meaning(self.as_given(old.prompt)) == _meaning(old) and self.allows(old.prompt) else None
        params = self.known_params(old)
        for name, values in self.params.items():
            silent: Value = "" if name in self.knobs else 1.0
            if name not in params and silent in values:
                params[name] = silent
        added = {knob: phrases for knob, phrases in old.added.items() if knob in self.open_knobs}
        new = self.candidate(params, added, old.seed)
        if _meaning(new) != _meaning(old) or not self.allows(old.prompt):
            return None
        return Candidate(new.knobs, old.prompt, old.negative, old.seed, old.inputs, params, added)


def _worded(option: str, form: str, weight: Value | None) -> str:
    if not option:
        return ""
    if weight is not None:  # It replaces a weight that is written there, which would override it from inside.
        option, form = split_weight(option)[0], split_weight(form)[0]
    return form.replace("{}", option if weight in (None, 1) else f"({option}:{weight:g})")


def _meaning(candidate: Candidate) -> tuple[list[str], list[str], dict[str, Value]]:
    prompt, negative = (sorted(re.split(r'\s*[,"]\s*', text)) for text in (candidate.prompt, candidate.negative))
    return prompt, negative, candidate.inputs
