"""Hand out a batch's pictures to its servers. A lane works on one picture at a time."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from bridge.server.client import Address
from bridge.server.waiting import retry_delays
from comfy_nodes.common.defaults import DEFAULT_SERVER, OUTAGE_SECONDS
from comfy_nodes.common.errors import ServerDown, SetupError, Stopped

from ..calibration.equipment import is_down, open_clients
from ..study.runner import CANCELLING_SECONDS
from .roster import Entry, Progress

LANES_PER_SERVER = 2  # One renders while the other opens its study, chooses its next trial or writes its results.
RESTING_SECONDS = 0.05

Servers = tuple[str, ...]
"""The addresses that one study uses. There are none for a render function."""

log = logging.getLogger(__name__)


def lanes_for(servers: Sequence[str], pictures: int) -> list[Servers]:
    """A study needs the fewest renders on one server, so it gets more only where those would otherwise idle."""
    count = min(pictures, len(servers))
    return [tuple(servers[first::count]) for first in range(count)] * LANES_PER_SERVER


def name_of(servers: Servers) -> str:
    """Without credentials."""
    return " ".join(Address(server, "--server", DEFAULT_SERVER).name for server in servers)


class Lanes:
    """`work` sees to one picture. If it raises a server's trouble, the picture goes to another server.

    If it raises `Stopped`, no more pictures are begun.
    """

    def __init__(
        self,
        lanes: Sequence[Servers],
        entries: Sequence[Entry],
        work: Callable[[Entry, Servers], None],
        stop: threading.Event,
    ) -> None:
        self._lanes, self._work, self._stop = lanes, work, stop
        self._waiting = sorted(entries, key=lambda entry: entry.progress)
        self._answering = set(map(name_of, lanes))
        self._busy, self._has_answered = 0, False
        self._error: BaseException | None = None
        self._lock = threading.Lock()

    def run(self, cancel: Callable[[], None]) -> None:
        """`cancel` sets `stop`, and ends the work that is under way."""
        if len(self._lanes) == 1:  # In the caller's thread, as the author of a render function would expect.
            self._follow(self._lanes[0])
            return
        name = f"{threading.current_thread().name} lane"
        threads = [
            threading.Thread(target=self._follow_or_end_all, args=(lane, cancel), name=name, daemon=True)
            for lane in self._lanes
        ]
        try:
            for thread in threads:
                thread.start()
            while any(thread.is_alive() for thread in threads) and not self._stop.is_set():
                time.sleep(RESTING_SECONDS)  # Unlike a join, this lets Ctrl-C through on Windows.
        finally:
            cancel()
            deadline = time.monotonic() + CANCELLING_SECONDS
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join(max(0, deadline - time.monotonic()))
        if self._error:
            raise self._error

    def _follow_or_end_all(self, lane: Servers, cancel: Callable[[], None]) -> None:
        try:
            self._follow(lane)
        except BaseException as error:
            self._error = self._error or error
            cancel()

    def _follow(self, lane: Servers) -> None:
        while self._has_work():
            if not (entry := self._take(name_of(lane))):
                self._stop.wait(RESTING_SECONDS)
            elif trouble := self._work_on(entry, lane):
                self._go_without(lane, trouble)
                if not (isinstance(trouble, ServerDown) and self._comes_back(lane, trouble)):
                    return

    def _work_on(self, entry: Entry, lane: Servers) -> ServerDown | SetupError | None:
        try:
            self._work(entry, lane)
            self._has_answered = True
        except Stopped:
            with self._lock:
                self._waiting.clear()
        except (ServerDown, SetupError) as trouble:
            with self._lock:
                self._waiting.insert(0, entry)
            return trouble
        finally:
            with self._lock:
                self._busy -= 1
        return None

    def _has_work(self) -> bool:
        """A picture that is being worked on may yet come back."""
        with self._lock:
            return bool(self._waiting or self._busy) and not self._stop.is_set()

    def _take(self, server: str) -> Entry | None:
        with self._lock:
            others = self._answering - {server}
            for position, entry in enumerate(self._waiting):
                if not (entry.progress == Progress.BEGUN and entry.server in others):
                    self._busy += 1
                    return self._waiting.pop(position)
        return None

    def _go_without(self, lane: Servers, trouble: Exception) -> None:
        """Raises the trouble if no server is left, unless this one has worked so far and may only be restarting."""
        server, may_come_back = name_of(lane), lane and self._has_answered and isinstance(trouble, ServerDown)
        with self._lock:
            is_news = server in self._answering
            self._answering.discard(server)
            if not (self._answering or may_come_back):
                raise trouble
        if is_news:
            log.warning("%s\nGoing on without %s.", trouble, server)

    def _comes_back(self, lane: Servers, trouble: ServerDown) -> bool:
        """Waits for as long as any server answers, and a while longer."""
        last_answer = time.monotonic()
        for delay in retry_delays():
            if self._stop.wait(delay) or not self._has_work():
                break
            if not all(map(is_down, open_clients(lane))):
                with self._lock:
                    self._answering.add(name_of(lane))
                return True
            if self._answering:
                last_answer = time.monotonic()
            elif time.monotonic() - last_answer > OUTAGE_SECONDS:
                raise trouble
        return False
