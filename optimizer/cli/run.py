"""Run a study from the command line."""

import contextlib

from bridge import CalibratorError, ComfyRenderer, Renderer

from ..results import Summary, export
from ..results.previews import thumbnail
from ..search import Attempt
from ..space import SearchSpace
from ..study import Basis, Lane, Limits, StoredStudy, open_study, run
from .display import open_display, print_summary
from .places import Place
from .rig import Rig


def run_study(rig: Rig, place: Place, limits: Limits, search_seed: int, strategy: str, *, as_json: bool) -> None:
    lanes = [_lane(rig.space, renderer) for renderer in rig.renderers]
    if rig.is_local and rig.workflow:
        lanes += [_lane(rig.space, renderer, is_spare=True) for renderer in rig.renderers]
    basis = Basis(rig.fingerprints(), rig.brief.reference_png, rig.workflow)
    with place.store as store:
        ledger = open_study(store, rig.space, basis, read_reference=rig.read_reference, rescore=rig.renderers[0].score)
        try:
            with open_display(ledger.study.name, ledger.scored(), limits.trials, as_json=as_json) as show:

                def on_trial(attempt: Attempt) -> None:
                    show(attempt)
                    thumbnail(store, attempt.picture_id, place.folder)

                run(ledger, lanes, limits, search_seed=search_seed, strategy=strategy, on_trial=on_trial, stop=rig.stop)
        except BaseException:
            with contextlib.suppress(CalibratorError, OSError):  # The first error is the one to show.
                _conclude(ledger.study, place, as_json=as_json)
            raise
        _conclude(ledger.study, place, as_json=as_json)


def _lane(space: SearchSpace, renderer: Renderer, *, is_spare: bool = False) -> Lane:
    return Lane(
        renderer.name,
        lambda claim: renderer.start(
            space.request(claim.candidate, f"iter{claim.attempt.number:03d}"), claim.ticket, resumed=claim.resumed
        ),
        renderer.client.version if isinstance(renderer, ComfyRenderer) else lambda: None,
        is_spare,
    )


def _conclude(study: StoredStudy, place: Place, *, as_json: bool) -> None:
    summary = Summary(study)
    print_summary(summary, export(summary, place.folder), as_json=as_json)
