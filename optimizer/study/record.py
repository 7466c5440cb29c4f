"""What a study's entries add up to. No score is stored: each is derived here from the measurements."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from bridge.server.stamps import Stamps
from bridge.space import Candidate, SearchSpace
from comfy_nodes.common.measurement import Measurement
from comfy_nodes.common.report import Report
from comfy_nodes.judge.checklist import Checklist
from comfy_nodes.judge.judge import is_current
from comfy_nodes.judge.odd_ones import without
from comfy_nodes.judge.reading import Reading
from comfy_nodes.judge.scoring import reference_report, score_batch

from ..search import TrialRecord
from ..search.choices import Choices, Pair
from ..search.hearsay import Hearsay
from ..search.winner import winner_of
from .allowing import Allowed, in_force
from .entries import (
    BLANK_PICTURE,
    Claimed,
    Entry,
    Failed,
    FilesSeen,
    Measured,
    Opened,
    Picked,
    Rendered,
    Revised,
    RunStarted,
    RunStopped,
    TrialBegun,
)


def stored_form(space: SearchSpace) -> dict[str, Any]:
    """Without what names this machine's files, and without defaults."""
    local = {"reference", "workflow", "wildcards", "vocabulary", "judge"}
    return space.model_dump(mode="json", exclude=local, exclude_defaults=True)


def run_tag(number: int) -> str:
    return f"iter{number:03d}"


@dataclass
class StoredTrial:
    begun: TrialBegun
    begun_at: int
    """The position of that entry."""
    changed_at: int
    worker: str | None = None
    slot: str = ""
    rendered: Rendered | None = None
    failed: Failed | None = None

    @property
    def number(self) -> int:
        return self.begun.number

    @property
    def origin(self) -> str:
        """The other study and its trial, if the render was not paid for by this one."""
        return self.begun.carried_from or (self.rendered.shared_from if self.rendered else "")


class Record:
    header: Opened
    revision: Revised
    space: SearchSpace

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.length = 0
        self.stored_trials: dict[int, StoredTrial] = {}
        self.files: dict[str, Stamps] = {}
        """By server."""
        self.workflow: dict[str, Any] | None = None
        self.reference_names: list[str] = []
        self.choices = Choices()
        self.allowed: Allowed = {}
        """The params that the user has limited, each with its allowed values. One value is a lock."""
        self.stop_reason = self.stop_error = ""
        self.rescored_at = -1
        """The position of the last revision that gave the trials other params or scores."""
        self.first_since_edit = 0
        """The number of the first trial since the user changed, limited or chose something. Growth does not count."""
        self.last_shown: dict[int, Report | None] = {}
        """For an outdated study: each trial's scores as the release that ran it left them in the mirror."""
        self._measurements: dict[str, dict[str, Measurement]] = {}
        self._trial_of_picture: dict[str, StoredTrial] = {}
        self._checklist: Checklist | None = None
        self._derived: dict[int, TrialRecord] = {}
        for entry in entries:
            self.apply(entry)

    def apply(self, entry: Entry) -> None:
        """Take in the next entry. If Ctrl-C cuts this short, it does no harm to take in the same entry again."""
        match entry:
            case Opened():
                self.header, self.workflow = entry, entry.workflow
            case Revised():
                self._revise(entry)
            case RunStarted():
                self.stop_reason = self.stop_error = ""
                self.workflow = entry.workflow or self.workflow
                self.reference_names = entry.reference_names or self.reference_names
            case RunStopped():
                self.stop_reason, self.stop_error = entry.reason, entry.error
            case FilesSeen():
                self.files[entry.server] = self.files.get(entry.server, {}) | entry.stamps
            case TrialBegun():
                self.stored_trials[entry.number] = StoredTrial(entry, self.length, self.length)
            case Claimed():
                trial = self._changed(entry.number)
                trial.worker, trial.slot = entry.worker, entry.slot
            case Rendered():
                self._add_render(entry)
            case Failed():
                trial = self._changed(entry.number)
                trial.failed, trial.worker = entry, None
            case Measured():
                self._add_measurement(entry)
            case Picked():
                self._choose(entry)
        self.length += 1

    def measurement(self, picture: str, judge: str) -> Measurement:
        return self._measurements.get(picture, {}).get(judge) or Measurement(judge=judge)

    def measurements(self, picture: str) -> list[Measurement]:
        """By every judge that has seen it."""
        return list(self._measurements.get(picture, {}).values())

    def reading(self, judge: str, odd: Collection[int]) -> Reading:
        references = [self.measurement(picture, judge) for picture in without(odd, self.header.references)]
        return Reading(references, self.measurement(BLANK_PICTURE, judge))

    @property
    def is_outdated(self) -> bool:
        """Whether an earlier release measured the study, so that our formulas lack answers until it runs again."""
        return bool(self.revision.judge and not is_current(self.revision.judge))

    @property
    def checklist(self) -> Checklist | None:
        """None where the study has no judge, or an outdated one."""
        if self.revision.judge and not (self._checklist or self.is_outdated):
            self._checklist = Checklist.of(self.space.rubric, self.reading(self.revision.judge, self.revision.odd))
        return self._checklist

    def reference_report(self) -> Report | None:
        """The reference against itself, which says what the judge sees in it."""
        if self.checklist and self.revision.judge:
            return reference_report(self.checklist, self.reading(self.revision.judge, self.revision.odd))
        return self.revision.reading

    def hearsay(self) -> Hearsay:
        at_hand = (self.space.respell(candidate) for candidate in self.revision.at_hand)
        whole = [
            one for one in at_hand if one and len(one.params) == len(self.space.params) and one.seed == self.space.seed
        ]
        return Hearsay(self.revision.expected, whole)

    def trial(self, number: int) -> TrialRecord:
        """In the terms of the current space and judge."""
        if number not in self._derived:
            stored = self.stored_trials[number]
            report, picture = self._result(stored)
            self._derived[number] = TrialRecord(self._candidate(stored), stored.begun.stage, number, report, picture)
        return self._derived[number]

    def trials(self) -> list[TrialRecord]:
        """All that have not failed."""
        return [self.trial(number) for number, stored in self.stored_trials.items() if not stored.failed]

    def scored(self) -> list[TrialRecord]:
        return [trial for trial in self.trials() if trial.report]

    @property
    def pick(self) -> int | None:
        """None too once another trial has been preferred to it."""
        return None if self.choices.pick in self.choices.rejected else self.choices.pick

    @property
    def preferences(self) -> list[Pair]:
        """(winner, loser), oldest first, without those that a later word has taken back."""
        return list(self.choices.preferences)

    def winner(self) -> TrialRecord | None:
        """The trial that the study hands over, by the judge's scores and the user's choices."""
        return winner_of(self.space, self.scored(), self.choices)

    def _choose(self, entry: Picked) -> None:
        if entry.over is None:
            rendered = frozenset(number for number, stored in self.stored_trials.items() if stored.rendered)
            self.choices = self.choices.with_pick(entry.number, rendered)
        else:
            self.choices = self.choices.with_preference(entry.number, entry.over)
        self._note_edit()
        self.choices = replace(self.choices, first_since=self.first_since_edit)

    def _note_edit(self) -> None:
        self.first_since_edit = max(self.stored_trials, default=-1) + 1

    def _revise(self, entry: Revised) -> None:
        space = SearchSpace.model_validate(entry.space)
        is_edit = self.rescored_at >= 0 and entry.grown == self.revision.grown
        if is_edit and entry.allowed != self.revision.allowed:
            self._note_edit()
        if self.rescored_at < 0 or _scored_by(space, entry) != _scored_by(self.space, self.revision):
            if is_edit:
                self._note_edit()
            self._checklist, self._derived = None, {}
            self.rescored_at = self.length
        self.revision, self.space, self.allowed = entry, space, in_force(entry.allowed, space)

    def _changed(self, number: int) -> StoredTrial:
        self._derived.pop(number, None)
        self.stored_trials[number].changed_at = self.length
        return self.stored_trials[number]

    def _add_render(self, entry: Rendered) -> None:
        trial = self._changed(entry.number)
        trial.rendered = entry
        self._trial_of_picture |= dict.fromkeys(entry.pictures, trial)
        if entry.report:
            trial.worker = None

    def _add_measurement(self, entry: Measured) -> None:
        by_judge = self._measurements.setdefault(entry.picture, {})
        new = entry.measurement
        by_judge[new.judge] = by_judge[new.judge].plus(new) if new.judge in by_judge else new
        if trial := self._trial_of_picture.get(entry.picture):
            self._changed(trial.number).worker = None

    def _candidate(self, stored: StoredTrial) -> Candidate:
        candidate = stored.begun.candidate
        if stored.begun_at > self.rescored_at:
            return candidate
        # Only a failed trial can be left without a spelling, since a study goes on only while the others fit.
        return self.space.respell(candidate) or replace(candidate, params=self.space.known_params(candidate))

    def _result(self, stored: StoredTrial) -> tuple[Report | None, str | None]:
        """The report, and the picture that it is about: the best of those that have all their answers."""
        if not stored.rendered:
            return None, None
        pictures, checklist, judge = stored.rendered.pictures, self.checklist, self.revision.judge
        first_picture = pictures[0] if pictures else None
        if self.is_outdated:
            return self.last_shown.get(stored.number), first_picture
        if not (checklist and judge):
            return stored.rendered.report, first_picture
        answered = [picture for picture in pictures if not checklist.next_questions(self.measurement(picture, judge))]
        if not answered:
            return None, first_picture
        batch = [self.measurement(picture, judge) for picture in answered]
        report = score_batch(checklist, batch, stored.begun.candidate.prompt, run_tag(stored.number))
        return report, answered[report.batch_index]


def _scored_by(space: SearchSpace, revision: Revised) -> tuple[object, ...]:
    return space.shape, revision.judge, revision.odd
