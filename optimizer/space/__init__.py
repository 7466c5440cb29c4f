"""The search space: its file, its knobs, and the prompts that they make."""

from .document import SpaceError
from .knobs import Knob
from .space import Candidate, SearchSpace, Value

__all__ = ["Candidate", "Knob", "SearchSpace", "SpaceError", "Value"]
