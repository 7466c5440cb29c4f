"""What can go wrong between a prompt and its report.

CalibratorError
├── InputError
│   └── WorkflowError  the file, or where to wire it
├── SetupError       the server refuses, and will again: a missing node, model or password
├── ServerDown       no answer for now; the same render can be tried later or elsewhere
└── RenderError      this render failed; another may work
"""

from comfy_nodes.errors import CalibratorError, InputError


class WorkflowError(InputError):
    pass


class SetupError(CalibratorError):
    pass


class ServerDown(CalibratorError):
    pass


class RenderError(CalibratorError):
    pass
