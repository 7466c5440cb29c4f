"""Bounded reads, safe file names and whole-or-nothing writes."""

import contextlib
import hashlib
import json
import os
import re
import time
import uuid
from pathlib import Path

from .errors import InputError

MAX_NAME_BYTES = 100
# Picked to outlast a script that polls a file, or a virus scanner, and to cost a trial little.
READER_WAITS_SECONDS = (0.02, 0.1, 0.4)


def read_text(path: Path, max_megabytes: int) -> str:
    """A text file in UTF-8 or UTF-16, with or without a byte order mark."""
    try:
        if path.stat().st_size > max_megabytes * 1e6:
            raise InputError(f"{path} is over the limit of {max_megabytes} MB. Check that it is the right file.")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file with that encoding.") from None


def safe_name(text: str) -> str:
    """One path component that is valid on Windows too. Different texts keep different names."""
    name = re.sub(r"[^\w. -]", "_", text).encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    if name and name == text and not re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name, re.IGNORECASE):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:8]}"


def as_remembered(path: Path) -> str:
    """From the working folder if it lies in there, so that the folder can be moved."""
    path = Path(os.path.abspath(path))
    return as_text((path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix())


def as_text(file_name: str) -> str:
    """A file's name may hold bytes that are no text, and could then not be stored."""
    return file_name.encode(errors="replace").decode()


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file so that a reader, or a crash, never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_or_beside(path: Path, content: str | bytes) -> Path:
    """Write under a new name if another program keeps the file open. Returns the path that holds the content."""
    try:
        write_whole(path, content)
    except PermissionError:
        path = path.with_stem(f"{path.stem}-{uuid.uuid4().hex[:8]}")
        write_whole(path, content)
    return path


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses to replace a file while anyone reads it."""
    for seconds in READER_WAITS_SECONDS:
        with contextlib.suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(seconds)
    draft.replace(path)
