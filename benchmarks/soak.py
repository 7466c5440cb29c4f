"""200 hard kills at random moments, with a dashboard attached and a server that drops, stalls and restarts."""

import tempfile
from pathlib import Path

from tests.support.soak import soak

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(soak(Path(scratch), kills=200, seed=1))
