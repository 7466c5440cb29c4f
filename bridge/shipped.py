"""Where the spaces and workflows that come with the project are."""

from pathlib import Path

SHIPPED = Path(__file__).resolve().parents[1] / "search_spaces"
