"""The stored format: a study is a list of these entries, which only ever grows. See docs/stored-format.md.

Studies of this format must open in every later release. A field may be added if it has a default. Any other change
needs a new `FORMAT` and a migration.
"""

import time
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from bridge.server.stamps import Stamps
from bridge.space import Candidate, Value
from comfy_nodes.common.measurement import Measurement
from comfy_nodes.common.report import Report

FORMAT = 2
BLANK_PICTURE = "blank"  # The grey picture's id. It has no file.


class _Entry(BaseModel):
    at: float = Field(default_factory=time.time)


class Opened(_Entry):
    """The first entry: what all of the study's renders have in common."""

    kind: Literal["opened"] = "opened"
    name: str
    """As first given. It may have been renamed in the dashboard since."""
    family: str
    """The space's name, which the studies started beside this one share."""
    reason: str = ""
    """Why it was started beside another."""
    fingerprints: dict[str, str] = {}
    """By what the user calls them: reference, workflow."""
    references: list[str] = []
    """Picture ids."""
    workflow: dict[str, Any] | None = None


class Revised(_Entry):
    """The space and the judge from here on."""

    kind: Literal["revised"] = "revised"
    space: dict[str, Any]
    added_options: dict[str, list[str]] = {}
    """Those of the space's options that came in a run, and not from its file."""
    grown: dict[str, list[str]] = {}
    """Those that the judge added, with any new knobs."""
    grown_after: int = -1
    """How many trials had finished then."""
    judge: str | None = None
    """Whose measurements are scored. With none, each render's own report stands."""
    reading: Report | None = None
    """Without a judge: a report on the reference itself."""
    first_guess: dict[str, Value] = {}
    allowed: dict[str, list[Value]] = {}
    """The params that the user has limited, each with the only values that the search may propose."""
    odd: list[int] = []
    """The positions of those references that are unlike the rest, and so no part of the goal."""
    expected: dict[str, dict[str, float]] = {}
    """By knob and option: the score that other studies' renders of it promised when this one began."""
    at_hand: list[Candidate] = []
    """Those of their renders that looked most like the reference."""


class RunStarted(_Entry):
    kind: Literal["run started"] = "run started"
    space_file: str | None = None
    workflow: dict[str, Any] | None = None
    """Where it differs from the one stored last. It draws the same pictures, but its layout or its ids are new."""
    judge_models: dict[str, str] | None = None
    """The judge's model, under where it ran. None from the releases whose default was always the same."""
    reference_names: list[str] = []
    """In the order of the first entry's references. Empty from the releases that stored none."""


class RunStopped(_Entry):
    kind: Literal["run stopped"] = "run stopped"
    reason: str
    error: str = ""
    """The message of the error that ended the run."""


class FilesSeen(_Entry):
    """The models and input pictures behind the workflow's file names, on one server."""

    kind: Literal["files seen"] = "files seen"
    server: str
    stamps: Stamps


class TrialBegun(_Entry):
    kind: Literal["trial begun"] = "trial begun"
    number: int
    candidate: Candidate
    stage: str
    prompt_id: str
    """Chosen before the render is queued, so that it can be found on the server after a crash."""
    carried_from: str = ""


class Claimed(_Entry):
    """Who works on a trial, until it has a score or fails. No worker means that it was put down."""

    kind: Literal["claimed"] = "claimed"
    number: int
    worker: str | None
    slot: str


class Rendered(_Entry):
    kind: Literal["rendered"] = "rendered"
    number: int
    pictures: list[str] = []
    """The ids of the batch."""
    digest: str = ""
    """The same for identical pictures."""
    report: Report | None = None
    """Only where no measurement stands behind it: from an `evaluate` function, or from format 1."""
    shared_from: str = ""
    """The other study and its trial, where the pictures are copies of that one's."""


class Failed(_Entry):
    kind: Literal["failed"] = "failed"
    number: int
    reason: str


class Measured(_Entry):
    """More answers about a render, a reference or the grey picture."""

    kind: Literal["measured"] = "measured"
    picture: str
    measurement: Measurement


class Picked(_Entry):
    """The user's own choice of the winner, or of the better of two trials."""

    kind: Literal["picked"] = "picked"
    number: int
    over: int | None = None
    """The other of the two."""


Entry = Annotated[
    Opened
    | Revised
    | RunStarted
    | RunStopped
    | FilesSeen
    | TrialBegun
    | Claimed
    | Rendered
    | Failed
    | Measured
    | Picked,
    Field(discriminator="kind"),
]
