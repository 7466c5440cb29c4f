"""Wait for several requests at once, and stop waiting when the run is stopped."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence

from ..server.waiting import Waiting

NOTICE_SECONDS = 0.05  # How soon a stop, Ctrl-C or another thread's error is noticed.


def side_by_side[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], at_once: int, waiting: Waiting
) -> list[Result]:
    """In the order of the items. The threads are daemons: an executor's would hold up the exit for a silent server."""
    to_do = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: list[Exception] = []

    def take_turns() -> None:
        with contextlib.suppress(IndexError):  # Nothing is left to do.
            while True:
                index, item = to_do.popleft()
                try:
                    results[index] = work(item)
                except Exception as error:
                    errors.append(error)
                    to_do.clear()

    threads = [threading.Thread(target=take_turns, daemon=True) for _ in items[:at_once]]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and not errors:
                waiting.pause(0)
                thread.join(NOTICE_SECONDS)
    finally:
        to_do.clear()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
