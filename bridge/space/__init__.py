"""The search space: its file, its knobs, and the prompts that they make."""

from .candidate import Candidate, Value
from .definition import emphasis_param
from .knobs import Knob
from .space import SearchSpace

__all__ = ["Candidate", "Knob", "SearchSpace", "Value", "emphasis_param"]
