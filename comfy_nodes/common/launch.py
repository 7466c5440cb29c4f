"""The Python that runs us: whether it will do, and how its user types a command for it.

This loads on Python 3.10 and with no requirement installed, since it has to explain both.
"""

import contextlib
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

CLONE = Path(__file__).resolve().parents[2]
MIN_PYTHON = (3, 12)  # The oldest that ComfyUI's portable builds come with.


def python_problem() -> str | None:
    if sys.version_info >= MIN_PYTHON:
        return None
    needed, found = (".".join(map(str, version[:2])) for version in (MIN_PYTHON, sys.version_info))
    return (
        f"Prompt Calibrator needs Python {needed} or later, and {sys.executable} is Python {found}. "
        "Leave that one as it is, and make a separate environment with a newer Python: either for ComfyUI, "
        f"or for the commands alone, with --judge-where local. See {CLONE / 'docs' / 'install.md'}."
    )


def typed(*words: object) -> str:
    """A command line for this system's shell."""
    texts = [str(word) for word in words]
    if sys.platform == "win32":  # `subprocess.list2cmdline` leaves < and > bare, which redirect.
        return " ".join(text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"' for text in texts)
    return shlex.join(texts)


def python_command(*words: object) -> str:
    """By its full path: the `python` on a user's PATH is seldom ComfyUI's."""
    # The portable build starts with -s. Without it, pip counts packages that ComfyUI cannot see.
    flags = ["-s"] if sys.flags.no_user_site else []
    return typed(sys.executable, *flags, *words)


def pip_install(*arguments: object) -> str:
    return python_command("-m", "pip", "install", *arguments)


def own_command(name: str) -> str:
    """How this user starts `optimize` or `agent-bridge`. One who started a Python file may have neither on PATH."""
    launcher = CLONE / f"{name}.py"
    return python_command(launcher) if sys.argv[0].endswith(".py") and launcher.is_file() else name


@contextlib.contextmanager
def from_a_clone() -> Iterator[None]:
    """Run a command for which pip has checked neither the Python nor the requirements."""
    if problem := python_problem():
        sys.exit(f"Error: {problem}")
    try:
        yield
    except ModuleNotFoundError as error:
        sys.exit(f"Error: This Python lacks {error.name}. Run: {pip_install('-r', CLONE / 'requirements.txt')}")
