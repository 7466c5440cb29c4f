"""Read YAML with every value as the text that was typed, and remember the line of each.

PyYAML's own loader would turn `no` into False, `16:9` into 969 and `1.10` into 1.1, and drop a repeated key.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from comfy_nodes.common.errors import InputError, SpaceError
from comfy_nodes.common.files import read_text

MAX_VALUES = 500_000
MAX_DEPTH = 32
Keys = tuple[str | int, ...]

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
# `red #ff0000` and `room # 5` are hardly comments, while `red  # my favourite` is one.
_CUT_SHORT = re.compile(r" #(\S| \d+\s*$)")


class Problem(Exception):
    """A fault at some keys. `Document.error` adds the file and the line."""

    def __init__(self, keys: Keys, message: str) -> None:
        super().__init__(message)
        self.keys = keys


@dataclass
class Document:
    source: str
    data: Any = None
    lines: dict[Keys, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, max_megabytes: int) -> "Document":
        document = cls(str(path))
        try:
            text = read_text(path, max_megabytes)
        except InputError as error:
            raise SpaceError(str(error)) from None
        rows = re.split("\r\n|[\r\n\x85\u2028\u2029]", text)
        try:
            root = yaml.compose(text, _LOADER)
            document.data = document._build(root, (), rows) if root else None
        except yaml.YAMLError as error:
            raise _syntax_error(path, error, rows) from None
        except Problem as problem:
            raise document.error(problem) from None
        return document

    def error(self, problem: Problem) -> SpaceError:
        known = problem.keys
        while known and known not in self.lines:  # A missing key is shown at the line of its parent.
            known = known[:-1]
        place = self.source
        if known in self.lines:
            place += f", line {self.lines[known]}"
        path = ".".join(key for key in problem.keys if isinstance(key, str))
        return SpaceError(": ".join(filter(None, [place, path, str(problem)])))

    def _build(self, node: yaml.Node, keys: Keys, rows: list[str]) -> Any:
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if len(keys) > MAX_DEPTH:
            raise Problem(keys[:1], f"it nests over {MAX_DEPTH} deep, or an alias holds itself. Use fewer levels.")
        if len(self.lines) > MAX_VALUES:
            raise Problem(keys[:1], f"it holds over {MAX_VALUES:,} values, counting what aliases repeat. Use fewer.")
        if not node.tag.startswith("tag:yaml.org"):
            raise Problem(keys, f"YAML reads {node.tag} as a tag. Put the text in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return self._text(node, keys, rows)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, (*keys, index), rows) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise Problem(keys, "YAML reads this text as a mapping. Put it in quotes.")
            first, self.lines[*keys, key.value] = self.lines.get((*keys, key.value)), key.start_mark.line + 1
            if key.value in mapping:
                raise Problem((*keys, key.value), f"this key is repeated; it is on line {first} too. Keep one.")
            mapping[key.value] = self._build(value, (*keys, key.value), rows)
        merged = mapping.pop("<<") if isinstance(mapping.get("<<"), dict) else {}
        return merged | mapping

    def _text(self, node: yaml.ScalarNode, keys: Keys, rows: list[str]) -> str:
        if not node.style and node.end_mark.line < len(rows):
            rest = rows[node.end_mark.line][node.end_mark.column :]
            is_item = bool(keys) and isinstance(keys[-1], int)
            if (is_item or keys in (("template",), ("negative",))) and _CUT_SHORT.match(rest):
                raise Problem(
                    keys,
                    f'YAML drops "{rest.strip()}" as a comment. Put the whole text in quotes, '
                    "or put two spaces before a real comment.",
                )
            if is_item and node.end_mark.line > node.start_mark.line and " - " in node.value:
                raise Problem(keys, "the next line is indented further, so YAML joins the two. Line up the dashes.")
        return str(node.value)


def _syntax_error(path: Path, error: yaml.YAMLError, rows: list[str]) -> SpaceError:
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return SpaceError(f"{path} holds a control character. Check that it is a text file.")
    opened = error.context_mark and re.search("flow|scalar|simple key", error.context or "")
    line = min((error.context_mark if opened and error.context_mark else error.problem_mark).line, len(rows) - 1)
    row = rows[line]
    if re.match(r" *\t", row):
        remedy = "Indent with spaces, not tabs."
    elif any("\xa0" in near for near in rows[max(line - 1, 0) : line + 1]):
        remedy = "There is a no-break space here, as in text copied from a web page. Type a plain space instead."
    elif row.startswith("```"):
        remedy = "Remove the ``` lines that came with the copied text."
    elif re.search(r'"[^"]*\\', row):
        remedy = "In double quotes a backslash is special. Use single quotes, or none, around a Windows path."
    else:
        remedy = (
            "Check the indentation and the brackets, and quote any text that starts with { [ * or holds ': ' or ' #'."
        )
    return SpaceError(f"{path}, line {line + 1}: {error.problem}.\n  {row.strip()[:200]}\n{remedy}")
