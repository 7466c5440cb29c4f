"""The `report` and `dashboard` commands."""

import contextlib
import webbrowser
from collections.abc import Iterator
from pathlib import Path

from bridge import InputError, safe_name
from bridge.terminal import say

from ..results import Summary, export
from ..results.dashboard import LOOPBACK, dashboard_server
from ..space import SearchSpace
from ..study import StoredStudy, stored_studies
from .display import print_summary
from .places import Place, find_family


def write_report(
    space: Path | None, name: str | None, storage: str | None, artifacts: Path | None, *, as_json: bool
) -> None:
    with _find(space, name, storage, artifacts) as (study, folder, is_current):
        summary = Summary(study)
        print_summary(summary, export(summary, folder, is_current=is_current), as_json=as_json)


def serve_dashboard(
    space: Path | None, name: str | None, storage: str | None, artifacts: Path | None, port: int, *, browser: bool
) -> None:
    with _find(space, name, storage, artifacts) as (study, _, _), dashboard_server(study.store, port) as server:
        url = f"http://{LOOPBACK}:{server.server_port}/dashboard/studies/{study.id}"
        print(f"The dashboard is at {url} until you press Ctrl-C.", flush=True)
        if browser:
            webbrowser.open(url)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


@contextlib.contextmanager
def _find(
    space: Path | None, name: str | None, storage: str | None, artifacts: Path | None
) -> Iterator[tuple[StoredStudy, Path, bool]]:
    """The study, its folder, and whether it is the one run last. `name` means that one, and `name-1` the first."""
    name = name or (SearchSpace.load(space).name if space else None)
    place = Place.of(name or "" if storage else find_family(name), storage, artifacts)
    with place.store.must_exist() as store:
        every = stored_studies(store)
        numbered = {s.name if s.name != s.about["family"] else f"{s.name}-1": s for s in every}
        study = next(
            (s for s in reversed(every) if name in (None, s.about["family"], safe_name(s.about["family"]))), None
        )
        if (study := study or numbered.get(name or "")) is None:
            raise InputError(
                f"{store.name} holds no study {name or 'of ours'}. It has: {', '.join(numbered) or 'none'}."
            )
        family = [other for other in every if other.about["family"] == study.about["family"]]
        others = [key for key, other in numbered.items() if other in family and other is not study]
        beside = f" Beside it, for --study: {', '.join(others)}." if others else ""
        say(f"Showing the study {study.name}. {study.about['reason']}".rstrip() + beside)
        if storage:
            place = Place.of(study.about["family"], storage, artifacts)
            store.artifacts = place.store.artifacts
        yield study, place.folder, study is family[-1]
