"""Go on with a stored study from what it holds, without being given its space, reference and workflow again."""

from dataclasses import replace
from pathlib import Path

from bridge.references import References
from bridge.space import SearchSpace
from bridge.space.own_part import own_part, with_own_part
from bridge.workflow import Export
from comfy_nodes.common.errors import InputError

from ..study.references import UNNAMED
from ..study.study import StoredStudy
from .settings import Settings


def as_last_run(study: StoredStudy, settings: Settings) -> tuple[SearchSpace, Settings]:
    """What `settings` name wins. The space is its file as it is now, or else the stored one."""
    last, header = study.last_run, study.header
    with study.locked() as record:
        space, workflow, names = record.space, record.workflow, record.reference_names
    pictures = [picture for picture in map(study.pictures.open, header.references) if picture]
    if not pictures or len(pictures) < len(header.references) or not (workflow or space.renderer == "sketch"):
        raise InputError(f"{study.name} was run from Python, or has lost a reference. Run it again as you did then.")
    if last.space_file and Path(last.space_file).is_file():
        # The stored keys hold what flags had set.
        flags = {key: getattr(space, key) for key in ("seed", "match", "prompts", "wiring")}
        own, space = own_part(space), SearchSpace.load(last.space_file).with_keys(**flags)
        space = with_own_part(space, own) if own and not settings.prompt else space

    settings = replace(settings, study=header.family)
    stored = References(names or [UNNAMED], pictures, header.fingerprints["reference"])
    settings = replace(settings, stored_references=stored)
    if workflow and not settings.workflow:
        settings = replace(settings, export=Export(workflow["name"], workflow["graph"], workflow.get("document")))
    if not (settings.judge_where or settings.judge_url):
        for where in ("local", "server"):
            if model := (last.judge_models or {}).get(where):
                settings = replace(settings, judge=settings.judge or model, judge_where=where)
    return space, settings
