"""Errors meant for users: each message names the cause and the remedy, and is shown without a traceback."""

from pydantic import ValidationError


class CalibratorError(Exception):
    """The root of every error that this project raises on purpose."""


class InputError(CalibratorError):
    """A file or a flag that the user gave is wrong."""


class PictureError(InputError):
    """A picture cannot be read."""


class JudgeError(CalibratorError):
    """The judge cannot load or cannot score."""


class ReportError(CalibratorError):
    """A report is malformed, so it holds no score."""


def first_problem(error: ValidationError) -> str:
    """Pydantic's first complaint on one line, such as `axes.pose.score: Field required`."""
    problem = error.errors()[0]
    where = ".".join(map(str, problem["loc"]))
    return f"{where}: {problem['msg']}" if where else problem["msg"]
