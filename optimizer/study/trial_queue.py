"""Hand out a study's trials and take in their renders, so that a crash at any moment loses and repeats nothing.

A trial is stored, with its prompt id, before its render starts. The render is stored as soon as it arrives, even
before it has a score. Whoever finds a trial whose worker is gone takes it over from wherever it stopped.
"""

import contextlib
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from bridge.renderers import Render
from bridge.request import Request
from bridge.server.stamps import Stamps
from bridge.space import Candidate
from comfy_nodes.common.errors import FilesChanged
from comfy_nodes.judge.checklist import Checklist

from ..search import Proposal, TrialRecord
from ..search.allowed import AllowedValues
from .entries import Claimed, Entry, Failed, FilesSeen, Measured, Rendered, TrialBegun
from .identity import replaced_files
from .pictures import derived_id, digest_of
from .plan import Ending
from .record import Record, StoredTrial, run_tag
from .study import Study


@dataclass(frozen=True)
class Claim:
    """A trial that one slot now works on."""

    number: int
    candidate: Candidate
    request: Request
    prompt_id: str
    checklist: Checklist | None
    is_resumed: bool
    is_rendered: bool


@dataclass(frozen=True)
class Idle:
    """Nothing to do now. The ending stands if it is `final`; else another slot of this worker may change it."""

    ending: Ending
    final: bool


class TrialQueue:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.worker = f"worker {uuid.uuid4()}"

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """For as long as this lasts, other workers know that our trials are not orphans."""
        with self.study.locks.holding(self.worker):
            try:
                yield
            finally:
                with self.study.locked() as record:
                    for stored in self._held(record):
                        self.release(stored.number)

    def claim(
        self,
        slot: str,
        decide: Callable[[Record, list[TrialRecord]], Proposal | Ending],
        budget: int,
        other_slots: Collection[str],
    ) -> Claim | Idle:
        """An orphaned trial if there is one, else whatever `decide` proposes."""
        with self.study.locked() as record:
            trials = self._countable(record)
            unfinished = [record.stored_trials[trial.number] for trial in trials if not trial.report]
            orphans = list(filter(self._is_orphan, unfinished))
            has_room = len(trials) - sum(not stored.rendered for stored in orphans) < budget
            is_reserved = False
            for stored in orphans:
                if not (stored.rendered or has_room):
                    if stored.worker:
                        self.study.append(Claimed(number=stored.number, worker=None, slot=stored.slot))
                elif not stored.rendered and stored.slot in other_slots:
                    is_reserved = True  # Its own server may have finished it.
                else:
                    return self._take(stored.number, slot)
            step = decide(record, trials)
            if isinstance(step, Ending):
                return Idle(step, final=not (is_reserved or self._held(record)))
            number = self.study.next_number()
            begun = TrialBegun(number=number, candidate=step.candidate, stage=step.stage, prompt_id=str(uuid.uuid4()))
            return self._take(number, slot, begun)

    def keep(self, claim: Claim, render: Render) -> None:
        with self.study.locked() as record:
            pictures = [derived_id(claim.prompt_id, index) for index in range(len(render.pictures))]
            for picture_id, png in zip(pictures, render.pictures, strict=True):
                self.study.pictures.save(picture_id, png)
            judge = record.revision.judge
            rendered = Rendered(
                number=claim.number,
                pictures=pictures,
                digest=digest_of(render.pictures),
                report=None if judge else render.report,
                shared_from=render.shared_from,
            )
            entries: list[Entry] = [rendered]
            for picture_id, measurement in zip(pictures, render.measurements, strict=False):
                if measurement.judge == judge:
                    entries.append(Measured(picture=picture_id, measurement=measurement))
            self.study.append(*entries)

    def check_files(self, server: str, files: Stamps) -> None:
        """Raise unless the server's files are those that the study's renders were drawn with."""
        if not files:
            return
        with self.study.locked() as record:
            if replaced := replaced_files(record.files, server, files):
                raise FilesChanged(
                    f"{', '.join(replaced)} on {server} is not the file that the study's renders were drawn with. "
                    "Put that one back, or run the command again on this server alone, which starts a new study."
                )
            if files.keys() - record.files.get(server, {}).keys():
                self.study.append(FilesSeen(server=server, stamps=files))

    def fail(self, number: int, reason: str) -> None:
        self.study.append(Failed(number=number, reason=reason))

    def release(self, number: int) -> None:
        """Leave a trial for another slot or a later run, if it is still ours."""
        with self.study.locked() as record:
            stored = record.stored_trials[number]
            if stored.worker == self.worker:
                self.study.append(Claimed(number=number, worker=None, slot=stored.slot))

    def _countable(self, record: Record) -> list[TrialRecord]:
        """A trial that was put down before its render waits for as long as a limit rules it out."""
        allowed, trials = AllowedValues(record.space, record.allowed), []
        for trial in record.trials():
            stored = record.stored_trials[trial.number]
            is_shelved = not (stored.rendered or allowed.lets_render(trial)) and self._is_orphan(stored)
            if trial.report or not (is_shelved or trial.number in self.study.unreadable):
                trials.append(trial)
        return trials

    def _held(self, record: Record) -> list[StoredTrial]:
        return [stored for stored in record.stored_trials.values() if stored.worker == self.worker]

    def _is_orphan(self, stored: StoredTrial) -> bool:
        if stored.worker is None:
            return True
        return stored.worker != self.worker and not self.study.locks.is_held_elsewhere(stored.worker)

    def _take(self, number: int, slot: str, begun: TrialBegun | None = None) -> Claim:
        claimed = Claimed(number=number, worker=self.worker, slot=slot)
        self.study.append(*filter(None, [begun]), claimed)
        record = self.study.record
        stored, candidate = record.stored_trials[number], record.trial(number).candidate
        return Claim(
            number,
            candidate,
            record.space.request(candidate, run_tag(number)),
            stored.begun.prompt_id,
            record.checklist,
            is_resumed=begun is None,
            is_rendered=stored.rendered is not None,
        )
