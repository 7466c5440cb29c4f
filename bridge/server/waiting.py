"""How to wait for a server: when to ask again, when to give up, and how to be stopped."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from threading import Event

from comfy_nodes.common.defaults import RENDER_TIMEOUT_SECONDS
from comfy_nodes.common.errors import ServerDown, Stopped

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.2, 3.0
QUICKEST_POLL_SECONDS, USUAL_POLL_SECONDS = 0.004, 0.03
POLLS_BEFORE_THE_END = 8  # A poll waits this fraction of the time that the render is expected to go on.
LATENESS_SHARE = 1 / 500  # The share of a long render's time by which its end may be noticed late.


def retry_delays() -> Iterator[float]:
    delay = FIRST_RETRY_SECONDS
    while True:
        yield delay
        delay = min(2 * delay, LONGEST_RETRY_SECONDS)


@dataclass
class Waiting:
    """How long to wait, and what has been learnt about this server's pace."""

    render_timeout: float = RENDER_TIMEOUT_SECONDS
    """Seconds that a render may run. Time behind other work, or in a model's download, does not count."""
    outage: float = 3
    """Seconds without an answer before the server counts as down."""
    stop: Event = field(default_factory=Event)
    usual_seconds: float = 0

    def pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise Stopped("The run was stopped.")

    def poll_interval(self, elapsed: float) -> float:
        """Short around the moment when the last render ended, so that the GPU hardly idles."""
        near_the_end = abs(elapsed - self.usual_seconds) / POLLS_BEFORE_THE_END
        return min(max(near_the_end, QUICKEST_POLL_SECONDS), USUAL_POLL_SECONDS + elapsed * LATENESS_SHARE)

    def persist[T](self, action: Callable[[], T]) -> T:
        """Try again through an outage that is short enough."""
        deadline, delays = None, retry_delays()
        while True:
            try:
                return action()
            except ServerDown:
                deadline = deadline or time.monotonic() + self.outage
                if time.monotonic() >= deadline:
                    raise
                self.pause(next(delays))
