"""Set up a private environment in .venv, then run the demo or the tests. Needs nothing but Python.

python scripts/bootstrap.py demo [flags for optimize]
python scripts/bootstrap.py test [flags for pytest]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": ("judge", ["optimizer", "--space", "sketch.yaml"]),
    "test": ("judge,postgres,dev", ["pytest"]),
}


def install(extras: str) -> None:
    wanted = hashlib.sha256(extras.encode() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not (done := ENVIRONMENT / f"installed-{wanted[:12]}").exists():
        print("Installing into .venv. The first time, torch makes this take some minutes.", flush=True)
        if not PYTHON.exists():
            venv.create(ENVIRONMENT, with_pip=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"], cwd=ROOT):
            sys.exit("The installation failed; pip says why above.")
        done.touch()


if __name__ == "__main__":
    if sys.version_info < (3, 12):  # noqa: UP036
        sys.exit("Prompt Calibrator needs Python 3.12 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, command = TASKS[sys.argv[1]]
    install(extras)
    with subprocess.Popen([PYTHON, "-m", *command, *sys.argv[2:]], cwd=ROOT) as task:
        try:
            task.wait()
        except KeyboardInterrupt:  # The task gets Ctrl-C too, and needs a moment to write its results.
            task.wait()
    sys.exit(task.returncode)
