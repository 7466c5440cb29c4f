"""Between trials, take in the user's new options and those that the judge finds."""

import queue
import threading
from collections.abc import Sequence

from bridge.drafting.growth import Growth, State, after_a_render, before_any_render
from bridge.drafting.viewing import View
from bridge.space import SearchSpace

from ..search import TrialRecord
from ..search.allowed import AllowedValues
from ..search.winner import as_the_person_sees, most_telling
from ..study.identity import grown
from ..study.revising import Judging, revise
from ..study.study import Study

CLOSE_ENOUGH = 0.93  # Such a render is looked at only once, for what no knob covers and so hardly lowers its score.

Options = dict[str, list[str]]


class Gardener:
    """What it adds follows from the finished trials alone, so a resumed study grows as if it had never stopped."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.new_options: queue.SimpleQueue[tuple[str, list[str]]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._looked_after = -1

    def is_due(self, study: Study, space: SearchSpace) -> bool:
        """Whether there is a trial that the judge has not learnt from, and a render left to use that on."""
        if not (space.open or space.open_knobs):
            return False
        with study.locked() as record:
            finished = len(record.scored())
            return max(self._looked_after, record.revision.grown_after) < finished < self.budget

    def grow(self, study: Study, given: SearchSpace, judging: Judging | None) -> Growth | None:
        """What is new, or None if there is nothing to tell. `given` is the space as the user gave it."""
        with self._lock:
            added: Options = {}
            while not self.new_options.empty():
                knob, options = self.new_options.get()
                added = _joined(added, {knob: options})
            growth = Growth()
            if judging and self.is_due(study, given):
                self._looked_after, growth = self._learn(study, grown(given, study.record), judging)
            if added or growth.options:
                growth.options = self._take_in(study, given, judging, added, growth.options)
            return growth if added or growth.options or growth.excess else None

    def _take_in(
        self, study: Study, given: SearchSpace, judging: Judging | None, added: Options, found: Options
    ) -> Options:
        """Returns what the space has admitted of the judge's finds. The lock keeps another worker's from being lost."""
        with study.locked() as record:
            revision = record.revision
            added = _joined(revision.added_options, added)
            before = given.with_gains(added, revision.grown)
            allowed = AllowedValues(record.space, record.allowed)
            after = before.with_growth({knob: new for knob, new in found.items() if not allowed.is_locked(knob)})
            taken = {knob: options[len(before.grown.get(knob, [])) :] for knob, options in after.grown.items()}
            taken = {knob: options for knob, options in taken.items() if options}
            all_grown = _joined(revision.grown, taken)
            changes = {"grown": all_grown, "grown_after": self._looked_after} if taken else {}
            revise(study, given.with_gains(added, all_grown), judging, added_options=added, **changes)
        return taken

    def _learn(self, study: Study, space: SearchSpace, judging: Judging) -> tuple[int, Growth]:
        with study.locked() as record:
            trials = as_the_person_sees(record.space, record.scored(), record.choices)
        references = [View(judging.judge, picture) for picture in judging.pictures]
        best = most_telling([trial for trial in trials if trial.candidate.params])
        if not trials and not space.open:
            return 0, before_any_render(space, references)
        picture = study.pictures.open(best.picture_id) if best and best.picture_id else None
        if not (best and picture) or (best.score >= CLOSE_ENOUGH and best is not trials[-1]):
            return len(trials), Growth()
        return len(trials), after_a_render(space, references, View(judging.judge, picture), _state(space, best, trials))


def _state(space: SearchSpace, shown: TrialRecord, trials: Sequence[TrialRecord]) -> State:
    knobs, readings = space.judged_knobs, shown.report.options if shown.report else {}
    return State(
        chosen={knob: str(option) for knob, option in shown.candidate.knobs.items() if knob in knobs},
        scores={knob: reading.score or 0 for knob, reading in readings.items() if knob in knobs},
        tried={knob: {str(trial.candidate.knobs.get(knob, "")) for trial in trials} for knob in knobs},
    )


def _joined(first: Options, second: Options) -> Options:
    return {knob: [*first.get(knob, ()), *second.get(knob, ())] for knob in {**first, **second}}
