"""All that a front end can ask of a run, beside the space."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from bridge.references import References, Source, name_for
from bridge.space import SearchSpace
from bridge.space.checks import prompt_problem
from bridge.space.knobs import Where
from bridge.space.own_part import with_own_part
from bridge.workflow import Export
from comfy_nodes.common.defaults import MAX_SEED, RENDER_TIMEOUT_SECONDS
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.rubric import Match

from ..search.search import check_strategy
from ..study.plan import Limits


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Named after the flags of `optimize`. None leaves the choice to the space."""

    references: Sequence[Source] = ()
    stored_references: References | None = field(default=None, repr=False)
    """A study's own copies, in place of their files."""
    workflow: Path | None = None
    export: Export | None = field(default=None, repr=False)
    """The workflow itself, in place of its file."""
    generator: str | None = None
    """The name of a render function. Studies share their renders only if they give the same."""
    prompt: str | None = None
    servers: Sequence[str] = ()
    checkpoint: str | None = None
    judge: str | None = None
    judge_where: Where | None = None
    judge_url: str | None = field(default=None, repr=False)
    match: Match | None = None
    seed: int | None = None
    render_timeout: float = RENDER_TIMEOUT_SECONDS

    trials: int | None = None
    target: float | None = None
    patience: int | None = None
    timeout: float | None = None
    sampler: str = "guided"
    search_seed: int = 0

    study: str | None = None
    storage: str | None = None
    artifact_dir: Path | None = None
    fresh: bool = False
    """Whether to share no renders with other studies."""
    uses_folder: bool = True
    """Whether results go to `studies/`. If not, and with no `storage`, nothing at all is written."""

    def __post_init__(self) -> None:
        check_strategy(self.sampler)
        if self.match not in (None, *get_args(Match)):
            raise InputError(f"match is {self.match!r}. Use all, style or subject.")
        if self.seed is not None and not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"seed is {self.seed}. Give a number from 0 to {MAX_SEED}.")

    def applied_to(self, space: SearchSpace) -> SearchSpace:
        judge = space.judge.overridden(self.judge, self.judge_where, self.judge_url)
        keys = _given(name=self.study, workflow=self.workflow, seed=self.seed, match=self.match)
        if self.prompt:
            if problem := prompt_problem(space, self.prompt):
                raise InputError(f"prompt: {problem}")
            keys["prompts"] = list(dict.fromkeys([self.prompt, *space.prompts]))
        space = space.with_keys(**keys, judge=judge)
        return with_own_part(space, self.prompt) if self.prompt else space

    def open_space(self) -> SearchSpace:
        """For a run that is given none: the judge drafts it, under the name of the references."""
        return SearchSpace.from_dict({"name": name_for(self.references), "open": True})

    def limits(self, space: SearchSpace) -> Limits:
        limits = Limits(self.trials, self.target, self.patience, self.timeout)
        return limits if limits.target else replace(limits, target=space.target)


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value is not None}
