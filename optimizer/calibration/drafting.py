"""Have the judge draft a space that has no knobs, or find the draft of an earlier run."""

import hashlib
import itertools
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bridge.drafting.document import SCHEMA_LINE, as_yaml, drafted_keys, outline_for
from bridge.drafting.embedded import embedded_prompt
from bridge.drafting.habits import Habits, habits_of
from bridge.drafting.viewing import View
from bridge.judge_server.connection import judge_address
from bridge.space import SearchSpace
from comfy_nodes.common.files import read_text, safe_name, write_whole
from comfy_nodes.common.pictures import fingerprint

from ..study.revising import Judging
from .equipment import Outfitter
from .folders import STUDIES
from .narrowing import without_odd_ones

SPACE_FILE = "space.yaml"
_MARK = "# Drafted by the judge. Delete this file to have it drafted again. From: "

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Drafter:
    outline: SearchSpace
    """The space without its knobs."""
    judging: Judging
    files: Sequence[Path]
    """Those of the references, as far as they have any."""
    judge_model: str
    judge_remark: str

    @classmethod
    def of(cls, space: SearchSpace, outfitter: Outfitter, *, uses_comfyui: bool, judges_here: bool = False) -> Self:
        """It reads the files, but asks the judge nothing yet."""
        settings, references = outfitter.settings, outfitter.named_references(space)
        workflow = outfitter.workflow(space) if uses_comfyui else None
        references = references or outfitter.references_in(workflow)
        judge = outfitter.judge(space, workflow, is_here=judges_here)
        given = settings.references or space.references
        files = [source for source in given if isinstance(source, Path)]
        files = files if len(files) == len(given) else []
        space = space.with_keys(reference=files if len(files) > 1 else next(iter(files), None))
        outline = outline_for(space, habits_of(workflow) if workflow else Habits(), settings.prompt)
        return cls(outline, Judging(judge, references), files, judge.model, judge.remark)

    def in_memory(self) -> SearchSpace:
        return SearchSpace.from_dict(self._keys(self.outline.name) | {"wildcards": self.outline.wildcards})

    def saved(self) -> SearchSpace:
        """From `studies/<name>/space.yaml`, with the user's edits. A draft of anything else is never replaced."""
        names = (self.outline.name + (f"_{number}" if number > 1 else "") for number in itertools.count(1))
        for name in names:
            file = STUDIES / safe_name(name) / SPACE_FILE
            # Drafting takes seconds, in which another run may take the name.
            if not file.exists() and (text := self.text(file, name)) and not file.exists():
                write_whole(file, text)
                log.info("The draft is in %s. You can edit it, and run the same command again.", file)
                break
            if set(re.findall(rf"{_MARK}(\w+)", read_text(file, max_megabytes=2))) <= {self._origin}:
                log.info("The space is the one in %s.", file)
                break
        return SearchSpace.load(file).with_keys(name=name)

    def text(self, file: Path, name: str) -> str:
        return f"{SCHEMA_LINE}\n{_MARK}{self._origin}\n{as_yaml(self._keys(name), file)}"

    def _keys(self, name: str) -> dict[str, Any]:
        outline = self.outline
        log.info("The judge (%s) is drafting a space from the reference. %s", self.judge_model, self.judge_remark)
        if outline.prefix:
            log.info("Every prompt starts with: %s", outline.prefix)
        if url := outline.judge.url:  # The draft is written to a file, where no credentials belong.
            shown = judge_address(url).name if outline.judge.where == "server" else None
            outline = outline.with_keys(judge=outline.judge.model_copy(update={"url": shown}))
        has_one_file = len(self.judging.pictures) == 1 and self.files and self.files[0].is_file()
        judging = without_odd_ones(self.judging, outline)
        references = [View(judging.judge, picture) for picture in judging.pictures]
        return drafted_keys(
            outline.with_keys(name=name), references, embedded_prompt(self.files[0]) if has_one_file else ""
        )

    @property
    def _origin(self) -> str:
        """A digest of what a draft follows from. The judge is left out: another one goes on with the same words."""
        apart = {"name", "reference", "workflow", "wildcards", "judge", "seed", "target", "prompts"}
        keys = self.outline.model_dump(mode="json", exclude=apart, exclude_defaults=True)
        pictures = map(fingerprint, self.judging.references.pictures)
        return hashlib.sha256(json.dumps([*pictures, keys]).encode()).hexdigest()[:12]
