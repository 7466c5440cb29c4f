"""Read any workflow, find where a prompt enters it and a picture leaves, and build the graphs to queue."""

from .files import load_graph
from .wiring import Overrides
from .workflow import Workflow

__all__ = ["Overrides", "Workflow", "load_graph"]
