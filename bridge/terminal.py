"""What both commands share: safe text, messages on stderr, and exit codes."""

import contextlib
import io
import logging
import re
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

from comfy_nodes.common.errors import CalibratorError, InputError
from comfy_nodes.common.launch import own_command

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def printable(text: object) -> str:
    """Without the control characters by which a prompt or a server could steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "\ufffd", str(text).replace("\r\n", "\n"))


def say(text: object) -> None:
    """A remedy such as `optimize init` is spelled as this user has to type it."""
    spelled = str(text).replace("`optimize ", f"`{own_command('optimize')} ")
    print(printable(spelled), file=sys.stderr, flush=True)


def only_one(flag: str, paths: list[Path] | None) -> Path | None:
    """For a flag that names a file. By themselves, command lines keep the last one and drop the rest in silence."""
    if paths and len(paths) > 1:
        raise InputError(f"{flag} is given {len(paths)} times, and takes one file. Run the command once for each.")
    return paths[0] if paths else None


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"{'Note: ' if record.levelno > logging.INFO else ''}{record.getMessage()}")


messages = _Messages()


@contextlib.contextmanager
def as_command() -> Iterator[None]:
    """Show our log, and turn expected errors into a message and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A redirected stream on Windows cannot encode most of Unicode.
            stream.reconfigure(errors="backslashreplace")
    for package in ("bridge", "comfy_nodes", "optimizer"):
        logging.getLogger(package).handlers = [messages]
        logging.getLogger(package).setLevel(logging.INFO)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (CalibratorError, OSError) as error:
        say(f"Error: {error}")
        raise SystemExit(BAD_INPUT if isinstance(error, InputError) else FAILED) from None
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    finally:
        signal.signal(signal.SIGTERM, previous)
