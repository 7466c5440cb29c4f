"""Kill a study at random moments, with a dashboard attached and a server that drops, stalls and restarts."""

import contextlib
import json
import random
import re
import threading
import time
from collections import Counter

import httpx
from optuna.trial import TrialState

from .fake_comfy import FakeComfy, wait_until
from .project import set_up, spawn, stored_trials

KNOBS = {f"knob{k}": [f"k{k}o{o}" for o in range(12)] for k in range(5)}


def soak(folder, kills, seed):
    """Returns counts. `lost` and `repeated` must be 0."""
    rng, shown, counts = random.Random(seed), {}, Counter()
    set_up(folder, ", ".join(rng.choice(options) for options in KNOBS.values()), knobs=KNOBS)
    with FakeComfy(folder / "comfy", render_seconds=0.05) as server:

        def start(trials):
            return spawn(folder, "--space", "zoo.yaml", "--server", server.url, "--json", "--trials", trials)

        def collect(process):
            lines = process.communicate()[0].splitlines(keepends=True)
            events = [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]
            shown.update({event["trial"]: event["prompt"] for event in events if event["event"] == "trial"})
            return "".join(lines)

        collect(start(1))
        wiped = set()  # Renders that only the server held when it crashed: nobody could have kept those.
        with _polled_dashboard(folder, counts):
            for _ in range(kills):
                process, before = start(100_000), len(server.render_posts)
                if rng.random() < 0.25:
                    time.sleep(rng.uniform(0, 1.5))  # While it starts up.
                else:
                    wait_until(lambda: len(server.render_posts) > before or process.poll() is not None)  # noqa: B023
                    time.sleep(rng.uniform(0, 0.3))
                    counts[trouble := rng.choice(["calm", "calm", "drop", "stall", "restart"])] += 1
                    _disturb(server, trouble, wiped)
                    time.sleep(rng.uniform(0, 0.5))
                survived = process.poll() is None
                process.kill()
                output = collect(process)
                assert survived or "Cannot reach" in output, output
            total = len(stored_trials(folder)) + 2
            last = start(total)
            output = collect(last)
            assert last.returncode == 0, output
    trials = stored_trials(folder)
    # A crash between a render's end and its download takes the picture with it. That trial fails and is made again.
    failed = [trial for trial in trials if trial.state == TrialState.FAIL]
    assert {(trial.user_attrs["prompt"], trial.user_attrs["seed"]) for trial in failed} <= wiped
    finished = [trial for trial in trials if trial not in failed]
    assert [trial.state for trial in finished] == [TrialState.COMPLETE] * total
    pictures = folder / "studies" / "zoo" / "artifacts"
    for trial in finished:
        assert {f"score_{knob}" for knob in KNOBS} <= trial.user_attrs.keys()
        (picture,) = [key.removeprefix("artifacts:") for key in trial.system_attrs if key.startswith("artifacts:")]
        assert (pictures / picture).read_bytes().startswith(b"\x89PNG")
    rendered = Counter((render["prompt"], render["seed"]) for render in server.renders)
    again = [key for key, count in rendered.items() if count > 1]
    counts.update(kills=kills, trials=total, redone_after_crash=sum(key in wiped for key in again))
    lost = sum(trials[number].user_attrs["prompt"] != prompt for number, prompt in shown.items())
    return {**counts, "lost": lost, "repeated": sum(key not in wiped for key in again)}


def _disturb(server, trouble, wiped):
    if trouble == "drop":
        server.lose_replies = 1
    elif trouble == "stall":
        with server.lock:
            time.sleep(0.4)
    elif trouble == "restart":
        server.crash()
        wiped.update((render["prompt"], render["seed"]) for render in server.renders[-1:])
        server.listen()


@contextlib.contextmanager
def _polled_dashboard(folder, counts):
    dashboard, done = spawn(folder, "dashboard", "--no-browser", "--port", 0), threading.Event()
    url = next(found[0] for line in dashboard.stdout if (found := re.search(r"http://\S+", line)))

    def poll():
        while not done.wait(0.5):
            counts[f"dashboard {httpx.get(url.replace('/dashboard/', '/api/'), timeout=60).status_code}"] += 1

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        dashboard.kill()
        dashboard.communicate()
