"""The Python interface: `calibrate` for any generator, and `optimize` for any generator and any judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, overload

import optuna
from PIL import Image

from bridge.references import Source, key_of
from bridge.renderers import Draw
from bridge.space import SearchSpace
from bridge.space.knobs import Where
from comfy_nodes.common.defaults import DEFAULT_TRIALS
from comfy_nodes.common.errors import InputError, RenderError, Stopped
from comfy_nodes.common.report import Report
from comfy_nodes.common.rubric import Match

from .calibration import Calibration, Finished, Settings
from .calibration.equipment import Evaluate
from .each import Batch, BatchEvent, PictureDone

Reference = str | PathLike[str] | Image.Image
Space = SearchSpace | Mapping[str, Any] | str | PathLike[str]


@dataclass(frozen=True)
class Result:
    prompt: str
    negative: str
    seed: int
    picture: Image.Image | None
    """None only if its stored file has been lost."""
    score: float
    renders: int
    """The finished trials that the study holds, those of earlier calls included."""
    study: optuna.Study
    references: list[str]
    """Their names."""
    odd_ones: list[str]
    """Those that are unlike the rest, and were left out of the goal."""
    reusable_prompt: str | None
    """With `match` style or subject: the prompt with a slot for the rest, `{subject}` or `{style}`."""
    shared_renders: int
    """How many of the `renders` are copies of other studies', and so cost nothing."""


@overload
def calibrate(
    reference: Reference | Sequence[Reference],
    render: Draw,
    space: Space | None = None,
    trials: int | None = None,
    judge: str | None = None,
    *,
    each: Literal[True],
    **keywords: Any,
) -> list[Result | Exception]: ...


@overload
def calibrate(
    reference: Reference | Sequence[Reference],
    render: Draw,
    space: Space | None = None,
    trials: int | None = None,
    judge: str | None = None,
    *,
    each: Literal[False] = False,
    **keywords: Any,
) -> Result: ...


def calibrate(  # type: ignore[misc]  # The overloads only tell the two results apart.
    reference: Reference | Sequence[Reference],
    render: Draw,
    space: Space | None = None,
    trials: int | None = None,
    judge: str | None = None,
    *,
    each: bool = False,
    judge_where: Where | None = None,
    judge_url: str | None = None,
    prompt: str | None = None,
    match: Match | None = None,
    seed: int | None = None,
    search_seed: int = 0,
    sampler: str = "guided",
    target: float | None = None,
    patience: int | None = None,
    timeout: float | None = None,
    study: str | None = None,
    storage: str | None = None,
    artifact_dir: str | PathLike[str] | None = None,
    generator: str | None = None,
    fresh: bool = False,
) -> Result | list[Result | Exception]:
    """Find the prompt with which `render` draws a picture like the reference.

    The judge runs in this process, and stays loaded for the next call. The keywords not listed match the flags.

    Args:
        reference: A path or a picture. A list or a folder is one goal: what its pictures share.
        render: Takes a prompt, a negative and a seed, and returns a PIL picture. If it raises, the trial fails and
            is not counted. The third failure in a row is raised.
        space: What to vary: a space, the contents of a space file, or its path. With None, the judge drafts one.
        trials: The number of finished trials to end with. None stops once no more is likely to be gained.
        judge: A Hugging Face id or a folder. Default: the space's, or else a Qwen3-VL that fits.
        each: Run a study for every picture instead, and return a list with each one's result, or its error.
        judge_url: A llama.cpp, vLLM or Ollama server to judge with instead. `judge` is then a model's name there.
        storage: A `sqlite:///` or `postgresql://` URL, which makes the study resumable and writes its pictures and
            results under `studies/`. None writes nothing.
        generator: A name for `render` and its models. Stored studies that give the same one share their renders.
    """
    settings = Settings(
        references=_as_sources(reference),
        generator=generator,
        fresh=fresh,
        judge=judge,
        judge_where=judge_where,
        judge_url=judge_url,
        prompt=prompt,
        match=match,
        seed=seed,
        trials=trials,
        target=target,
        patience=patience,
        timeout=timeout,
        sampler=sampler,
        search_seed=search_seed,
        study=study,
        storage=storage,
        artifact_dir=Path(artifact_dir) if artifact_dir else None,
        uses_folder=storage is not None,
    )
    space = settings.open_space() if space is None else _as_space(space)
    if each:
        return _for_each(Batch(space, settings, render=render))
    calibration = Calibration(space, settings, render=render)
    return _result(calibration, calibration.run())


def optimize(
    space: SearchSpace,
    evaluate: Evaluate,
    trials: int = DEFAULT_TRIALS,
    search_seed: int = 0,
    storage: str | None = None,
    *,
    sampler: str = "guided",
    target: float | None = None,
    patience: int | None = None,
    timeout: float | None = None,
    reading: Mapping[str, Any] | None = None,
) -> optuna.Study:
    """Run or resume a study until it holds `trials` finished trials.

    >>> space = SearchSpace.from_dict({"knobs": {"animal": ["cat", "fox", "owl"]}})
    >>> optimize(space, lambda candidate: {"overall_score": float("fox" in candidate.prompt)}).best_params
    {'animal': 'fox'}

    Args:
        space: What to vary. Its name is the study's.
        evaluate: Renders and judges a candidate, and returns a report. If it raises, or returns no usable score,
            the trial fails and is not counted. The third failure in a row is raised.
        trials: The number of finished trials to end with, earlier runs included.
        search_seed: The same seed and the same reports give the same prompts.
        storage: A `sqlite:///` or `postgresql://` URL. None keeps the study in memory and writes nothing.
        sampler: `guided`, or one of the plain `tpe`, `gp`, `random` and `greedy`.
        target: Stop searching at this score. Default: the space's.
        patience: Stop searching after this many trials without a better score.
        timeout: Start no render after this many seconds.
        reading: A report on the reference alone. Its `options` and suggestions guide the first trial.
    """
    settings = Settings(
        trials=trials,
        target=target,
        patience=patience,
        timeout=timeout,
        sampler=sampler,
        search_seed=search_seed,
        storage=storage,
        uses_folder=False,
    )
    calibration = Calibration(space, settings, evaluate=evaluate, reading=Report.parse(reading) if reading else None)
    calibration.run()
    return calibration.as_optuna()


def _result(calibration: Calibration, finished: Finished) -> Result:
    summary = finished.summary
    if summary.best is None:
        raise RenderError(f"No render has finished. The run stopped because {summary.stop_reason}.")
    winner = summary.best.candidate
    return Result(
        prompt=winner.prompt,
        negative=winner.negative,
        seed=winner.seed,
        picture=summary.best_picture,
        score=summary.best.score,
        renders=len(summary.trials),
        study=calibration.as_optuna(),
        references=[reference.name for reference in summary.references],
        odd_ones=[reference.name for reference in summary.references if reference.is_odd],
        reusable_prompt=summary.reusable_prompt,
        shared_renders=summary.shared_renders,
    )


def _for_each(batch: Batch) -> list[Result | Exception]:
    """One for each picture as it was listed, so that the caller can zip the two."""
    results: dict[str | int, Result | Exception] = {}

    def keep(event: BatchEvent) -> None:
        if isinstance(event, PictureDone) and event.error:
            results[key_of(event.source)] = event.error
        elif isinstance(event, PictureDone) and event.calibration and event.finished:
            result = _result(event.calibration, event.finished)
            results[key_of(event.source)] = replace(result, references=[event.row.reference])

    batch.run(keep)
    return [results.get(key_of(source), Stopped("The time was up before its study ended.")) for source in batch.listed]


def _as_sources(reference: Reference | Sequence[Reference]) -> list[Source]:
    given: Sequence[object] = reference if isinstance(reference, list | tuple) else [reference]
    if not given:
        raise InputError("reference is an empty list. Give a path or a PIL picture.")
    sources: list[Source] = []
    for one in given:
        if not isinstance(one, str | PathLike | Image.Image):
            raise InputError(f"reference is of the type {type(one).__name__}. Give a path or a PIL picture.")
        sources.append(one if isinstance(one, Image.Image) else Path(one))
    return sources


def _as_space(space: Space) -> SearchSpace:
    if isinstance(space, SearchSpace):
        return space
    return SearchSpace.from_dict(space) if isinstance(space, Mapping) else SearchSpace.load(space)
