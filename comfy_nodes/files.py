"""Safe file names and whole-or-nothing writes."""

import hashlib
import re
import uuid
from pathlib import Path

MAX_NAME_BYTES = 100


def safe_name(text: str) -> str:
    """One path component that is valid on Windows too. Different texts keep different names."""
    name = re.sub(r"[^\w. -]", "_", text).encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip(". ")
    if name and name == text and not re.match(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name, re.IGNORECASE):
        return name
    return f"{name.replace('.', '_')}-{hashlib.sha256(ascii(text).encode()).hexdigest()[:8]}"


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file so that a reader, or a crash, never meets half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
