"""The renders that the studies under `studies/` share."""

import contextlib

from bridge.workflow import Workflow
from comfy_nodes.common.errors import CalibratorError
from comfy_nodes.common.files import write_whole

from ..study.sharing import Generator, SharedFolder, Sharing
from .folders import STUDIES, StudyFolder, databases

SHARED_RENDERS = STUDIES / ".renders"
_IS_COMPLETE = SHARED_RENDERS / "README.txt"


def shared_folder() -> SharedFolder:
    """The first time, the studies that are there already offer their renders."""
    shared = SharedFolder(SHARED_RENDERS)
    if not _IS_COMPLETE.exists():
        for folder, found in databases():
            if found and found.has_entries:
                with contextlib.suppress(CalibratorError):  # Its own next run says what is wrong with it.
                    _offer(StudyFolder(folder), shared)
        write_whole(_IS_COMPLETE, "These notes say which study holds which render. If deleted, they are made again.\n")
    return shared


def _offer(folder: StudyFolder, shared: SharedFolder) -> None:
    store = folder.store(None)
    with store.opened():
        for study in store.studies():
            if workflow := study.record.workflow:
                Sharing(shared, Generator.of_workflow(Workflow.from_dict(workflow)), study).offer_all()
