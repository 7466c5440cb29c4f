"""Expand `__name__` and `{a|b}` into every text that they stand for.

The dynamicprompts library reads the same files, but it sorts options, drops those that look like numbers,
and cannot stop at a limit.
"""

import difflib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from comfy_nodes.common.errors import InputError, SpaceError
from comfy_nodes.common.files import read_text

from .document import Document

MAX_OPTIONS = 10_000
MAX_OPTION_LENGTH = 2000
MAX_NESTING = 16
MAX_MEGABYTES = 20
MAX_FILES = 50_000

_WILDCARD = re.compile(r"__[~@!]?([^\s_{}|,][^{}|,\n]*?)__")
_INNERMOST_VARIANT = re.compile(r"(?<!\\)\{([^{}]*(?:\||\$\$)[^{}]*)\}")
_WEIGHT = re.compile(r"^\s*\d*\.?\d+::")
_PICKS = re.compile(
    r"[~@!]?(?P<fewest>\d*)(?P<dash>-?)(?P<most>\d*)\$\$(?:(?P<joiner>.*?)\$\$)?(?P<choices>.*)", re.DOTALL
)


class Wildcards:
    """Raises ValueError with a message for the user."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self.folders = list(folders)
        self._expanded: dict[str, list[str]] = {}

    def expand(self, texts: Iterable[str], within: tuple[str, ...] = ()) -> list[str]:
        """Distinct texts, in the order written."""
        done: dict[str, None] = {}
        seen, waiting = set(), list(texts)[::-1]
        while waiting:
            text = waiting.pop()
            if text in seen:
                continue
            seen.add(text)
            match = _INNERMOST_VARIANT.search(text) or _WILDCARD.search(text)
            # A text that still holds choices may be longer, since each option takes only some of them.
            if len(text) > MAX_OPTION_LENGTH * (10 if match else 1):
                raise ValueError(f"an option is over {MAX_OPTION_LENGTH} characters: {text[:40]}... Shorten it.")
            if "${" in text:
                raise ValueError(f"variables such as in {text[:60]!r} are not supported. Make the variable a knob.")
            if match:
                parts = _variants(match[1]) if match.re is _INNERMOST_VARIANT else self._named(match[1], within)
                before, after = text[: match.start()], text[match.end() :]
                waiting += [_join(before, part, after) for part in reversed(parts)]
            else:
                done[text.strip()] = None
            if len(done) > MAX_OPTIONS or len(seen) + len(waiting) > 20 * MAX_OPTIONS:
                raise ValueError(f"there are over {MAX_OPTIONS:,} options. Use shorter lists, or split the knob.")
        return list(done)

    def _named(self, name: str, within: tuple[str, ...]) -> list[str]:
        if name in within or len(within) >= MAX_NESTING:
            chain = " > ".join((*within, name))
            raise ValueError(
                f"wildcards refer to themselves, or nest over {MAX_NESTING} deep: {chain}. Break the chain."
            )
        if name not in self._expanded:
            self._expanded[name] = self.expand(self._lines(name), (*within, name))
        return self._expanded[name]

    def _lines(self, name: str) -> list[str]:
        """From text files. From packs too, if the name has a star or no text file has it."""
        pattern = _name_pattern(name)
        lines = []
        for key, path in self._text_files:
            if pattern.fullmatch(key):
                lines += _read_lines(path)
        if "*" in name or not lines:
            packs, unreadable = self._packs
            for key, items in packs:
                if pattern.fullmatch(key):
                    lines += _pack_items(key, items)
            if unreadable and ("*" in name or not lines):  # Only then may it have held what is asked for.
                raise unreadable[0]
        if not lines:
            raise ValueError(f"__{name}__ has no options in {' or '.join(map(str, self.folders))}. {self._hint(name)}")
        return [_WEIGHT.sub("", line) for line in lines]

    def _hint(self, name: str) -> str:
        known = [key for key, _ in [*self._text_files, *self._packs[0]]]
        close = difflib.get_close_matches(name, known, 1)
        if not close:
            return f"Add {name}.txt, or its folder to `wildcards:`."
        return "Its file is empty." if close == [name] else f"Did you mean __{close[0]}__?"

    @cached_property
    def _files(self) -> list[tuple[Path, Path]]:
        """Each file, relative to its folder and in full."""
        found = []
        for folder in self.folders:
            for parent, children, names in os.walk(folder):
                children[:] = [child for child in children if not child.startswith(".") and child != "studies"]
                found += [(folder, Path(parent, name)) for name in names if not name.startswith(".")]
                if len(found) > MAX_FILES:
                    raise ValueError(f"{folder} holds over {MAX_FILES:,} files. Name a smaller one under `wildcards:`.")
        return [(path.relative_to(folder), path) for folder, path in sorted(found)]

    @cached_property
    def _text_files(self) -> list[tuple[str, Path]]:
        return [(name.with_suffix("").as_posix(), path) for name, path in self._files if name.suffix.lower() == ".txt"]

    @cached_property
    def _packs(self) -> tuple[list[tuple[str, Any]], list[InputError]]:
        """A pack's names are its folder and its nested keys. The file's own name counts only for a bare list."""
        found: list[tuple[str, Any]] = []
        unreadable = []
        for name, path in self._files:
            if name.suffix.lower() not in (".yaml", ".yml", ".json"):
                continue
            try:
                data = _read_pack(path)
            except InputError as error:
                unreadable.append(error)
                continue
            prefix = name.parent if isinstance(data, dict) else name.with_suffix("")
            found += _flatten(data, prefix.parts)
        return found, unreadable


def _name_pattern(name: str) -> re.Pattern[str]:
    """`*` stays within a folder, and `**` does not."""
    pattern = re.escape(name.replace("\\", "/"))
    pattern = pattern.replace(r"\*\*/", "(.*/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
    return re.compile(pattern, re.IGNORECASE)


def _join(before: str, part: str, after: str) -> str:
    """Without the doubled spaces that `a {x | y} b` or an empty choice would leave."""
    if before.endswith(" "):
        part = part.lstrip(" ")
    text = before + part
    if after.startswith((" ", ",")):
        text = text.rstrip(" ")
    return text + after


def _variants(body: str) -> list[str]:
    """The texts that `a|b` stands for, or with `1-2$$ and $$a|b` each pick of one or two."""
    picks = _PICKS.fullmatch(body)
    if not picks:
        return _choices(body)
    choices = [choice.strip() for choice in _choices(picks["choices"])]
    fewest = most = int(picks["fewest"] or 1)
    if picks["dash"]:
        most = int(picks["most"] or len(choices))
    most = min(most, len(choices))
    joiner = ", " if picks["joiner"] is None else picks["joiner"]
    texts: list[str] = []
    for count in range(min(fewest, most), most + 1):
        room = MAX_OPTIONS + 1 - len(texts)  # One over the limit is enough to be refused.
        texts += map(joiner.join, itertools.islice(itertools.combinations(choices, count), room))
    return texts


def _choices(text: str) -> list[str]:
    return [_WEIGHT.sub("", choice) for choice in text.split("|")]


def _read_lines(path: Path) -> list[str]:
    lines = map(str.strip, read_text(path, MAX_MEGABYTES).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _read_pack(path: Path) -> Any:
    if path.suffix.lower() != ".json":
        return Document.read(path, MAX_MEGABYTES).data
    try:
        return json.loads(read_text(path, MAX_MEGABYTES), parse_int=str, parse_float=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise SpaceError(
            f"{path} is not valid JSON ({error}). Mend it, or move it out of the wildcards folder."
        ) from None


def _flatten(data: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten(value, (*keys, key))
    elif data:
        yield "/".join(keys), data


def _pack_items(name: str, items: Any) -> Iterator[str]:
    for item in items if isinstance(items, list) else [items]:
        text = item.get("text", item.get("content")) if isinstance(item, dict) else item
        if not isinstance(text, str):
            raise ValueError(f"an item of __{name}__ is not text: {str(item)[:60]}. Put it in quotes in its pack.")
        yield text
