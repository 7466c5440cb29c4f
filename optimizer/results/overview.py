"""The results of a study for every picture: one page, one table, and a text file for each prompt."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from .exports import BEST_PICTURE, as_csv, write_files
from .page import TEMPLATES
from .previews import THUMBNAIL_PIXELS, jpeg
from .summary import Summary

PAGE, TABLE = "overview.html", "overview.csv"
_REMEDY = "Close it and run the same command again."


class Row(BaseModel):
    """One picture. Without a score or an error, it has yet to be rendered."""

    name: str
    """Of its study and its files. No two pictures have the same."""
    reference: str
    score: float | None = None
    prompt: str = ""
    reusable_prompt: str = ""
    negative: str = ""
    seed: int | None = None
    trials: int = 0
    shared_renders: int = 0
    folder: str = ""
    error: str = ""

    def with_results(self, summary: Summary, folder: Path | None) -> Self:
        row = type(self)(name=self.name, reference=self.reference, folder=folder.as_posix() if folder else "")
        row.trials, row.shared_renders = len(summary.trials), summary.shared_renders
        if best := summary.best:
            row.score, row.reusable_prompt = best.score, summary.reusable_prompt or ""
            row.prompt, row.negative, row.seed = best.candidate.prompt, best.candidate.negative, best.candidate.seed
        return row

    def with_error(self, error: str) -> Self:
        """An earlier run's results stay."""
        return self.model_copy(update={"error": error})


class Overview:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, row: Row, summary: Summary) -> None:
        pictures = {"reference": summary.reference, "winner": summary.best_picture}
        files: dict[str, str | bytes | None] = {
            _thumbnail(row, kind): jpeg(picture, THUMBNAIL_PIXELS, quality=80) for kind, picture in pictures.items()
        }
        write_files(self.folder, files | {f"{row.name}.txt": row.prompt and f"{row.prompt}\n"}, _REMEDY)

    def write(self, rows: Sequence[Row]) -> None:
        page = TEMPLATES.get_template(PAGE).render(
            name=self.folder.name, rows=rows, tally=tally(rows), thumbnail=_thumbnail, link=self._link
        )
        columns = ["reference", *(name for name in Row.model_fields if name != "reference"), "winner"]
        cells = ([*(getattr(row, name) for name in columns[:-1]), _winner(row)] for row in rows)
        write_files(self.folder, {PAGE: page, TABLE: as_csv([columns, *cells])}, _REMEDY)

    def _link(self, row: Row) -> str:
        return Path(os.path.relpath(row.folder, self.folder), "report.html").as_posix()


def tally(rows: Sequence[Row]) -> str:
    trials, shared = sum(row.trials for row in rows), sum(row.shared_renders for row in rows)
    done, failed = sum(row.score is not None for row in rows), sum(bool(row.error) for row in rows)
    failures = f", and {failed} failed" if failed else ""
    return (
        f"{done} of {len(rows)} pictures have a prompt{failures}. Their {trials} trials took {trials - shared} renders."
    )


def _thumbnail(row: Row, kind: str) -> str:
    return f"thumbnails/{row.name}.{kind}.jpg"


def _winner(row: Row) -> str:
    return f"{row.folder}/{BEST_PICTURE}" if row.prompt else ""
