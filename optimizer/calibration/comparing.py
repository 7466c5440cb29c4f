"""Score pictures that exist already, with the judge that a run of the same space would use."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.inputs import peek_at_workflow
from bridge.judges import open_judge
from bridge.references import References
from bridge.space import SearchSpace
from comfy_nodes.common.errors import InputError
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.common.report import Report
from comfy_nodes.judge.judge import assess

from ..study.revising import Judging
from .narrowing import narrowed, without_odd_ones


def score_files(space: SearchSpace, sources: Sequence[Path], paths: Sequence[Path]) -> Iterator[Report]:
    """One report for each file, as soon as it is made. No ComfyUI is needed."""
    if not (sources := sources or space.references):
        raise InputError("There is no reference picture. Give one with --reference look.png.")
    references = References.open(sources)
    for path in paths:  # A bad file should not have to wait for the model.
        open_picture(path)
    workflow = {} if space.judge.model or space.judge.where == "server" else peek_at_workflow(space.workflow)
    judge = open_judge(space.judge, workflow)
    judging = without_odd_ones(Judging(judge, references), space)
    goal = Goal(judging.pictures, narrowed(space, judging).rubric)
    for path in paths:
        yield assess(judge, goal, [open_picture(path)], run_tag=path.stem)
