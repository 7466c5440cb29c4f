"""Assemble a run. The command line and the Python calls are thin layers on this package."""

from .calibration import Calibration, Checkup, Series
from .events import Event, Finished, Started, TrialFinished
from .settings import Settings

__all__ = ["Calibration", "Checkup", "Event", "Finished", "Series", "Settings", "Started", "TrialFinished"]
