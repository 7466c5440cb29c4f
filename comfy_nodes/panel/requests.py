"""All that a browser can ask of the panel. Its routes have no login, so nothing here is a path, a flag or an address.

A study, a space or a picture is named by a key that the panel has listed, and is only ever looked up in that list.
"""

from typing import Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, TypeAdapter

from ..common.rubric import Match

MAX_MEGABYTES = 64

Key = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Index = Annotated[int, Field(ge=0, le=1_000_000)]
Text = Annotated[str, Field(max_length=4000)]


class _Typed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Canvas(_Typed):
    """The workflow in the editor, as the editor itself exports it."""

    graph: dict[str, Any]
    document: dict[str, Any]


class Refresh(_Typed):
    kind: Literal["refresh"]


class Upload(_Typed):
    """One reference. The reply gives its key."""

    kind: Literal["upload"]
    name: Annotated[str, Field(max_length=255)]
    content: Base64Bytes


class Start(_Typed):
    kind: Literal["start"]
    references: Annotated[list[Key], Field(min_length=1, max_length=1000)]
    each: bool = False
    canvas: Canvas
    space: Key | None = None
    match: Match = "all"
    prompt: Text = ""


class Answer(_Typed):
    """To the question about the wiring: the positions of the choices."""

    kind: Literal["answer"]
    choices: Annotated[list[Index], Field(min_length=1, max_length=100)]


class Stop(_Typed):
    kind: Literal["stop"]


class Show(_Typed):
    """With no study, the form for a new one."""

    kind: Literal["show"]
    study: Key | None


class AboutAStudy(_Typed):
    study: Key


class Continue(AboutAStudy):
    kind: Literal["continue"]
    canvas: Canvas


class AddOption(AboutAStudy):
    kind: Literal["add option"]
    knob: Text
    option: Text
    replaces: Index | None = None
    canvas: Canvas


class Allow(AboutAStudy):
    """Let the search use one of a knob's values, or not."""

    kind: Literal["allow"]
    knob: Text
    value: Index
    is_allowed: bool


class Lock(AboutAStudy):
    """To one value. With none, all are allowed again."""

    kind: Literal["lock"]
    knob: Text
    value: Index | None


class Pick(AboutAStudy):
    kind: Literal["pick"]
    trial: Index


class Prefer(AboutAStudy):
    kind: Literal["prefer"]
    winner: Index
    loser: Index


class Apply(AboutAStudy):
    kind: Literal["apply"]
    trial: Index
    canvas: Canvas


class Picture(AboutAStudy):
    """With no id, the study's winner."""

    kind: Literal["picture"]
    id: Annotated[str, Field(pattern=r"^[0-9a-f-]{36}$")] | None
    size: Literal["small", "large"]


Request = (
    Refresh
    | Upload
    | Start
    | Answer
    | Stop
    | Show
    | Continue
    | AddOption
    | Allow
    | Lock
    | Pick
    | Prefer
    | Apply
    | Picture
)
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])


class Message(BaseModel):
    """To the child process. Only `request` comes from the browser."""

    number: int
    folder: str
    """The user's own."""
    server: str
    request: Annotated[Request, Field(discriminator="kind")]
