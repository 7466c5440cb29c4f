"""Turn one prompt into one picture and one report. This is all that the optimizer sees of ComfyUI and the judge."""

from comfy_nodes.errors import CalibratorError, InputError, JudgeError, ReportError
from comfy_nodes.files import read_text, safe_name, write_whole
from comfy_nodes.judge.loading import DEFAULT_MODEL, check_libraries
from comfy_nodes.judge.rubric import Axis, Choice, Rubric
from comfy_nodes.judge.scoring import VERSION as JUDGE_VERSION
from comfy_nodes.nodes.receptor import MAX_SEED
from comfy_nodes.pictures import fingerprint, open_picture, png_bytes, shrink
from comfy_nodes.report import Report, as_code_block

from .errors import RenderError, ServerDown, SetupError, WorkflowError
from .inputs import SHIPPED, open_reference, open_workflow
from .judging import Brief, LocalJudge
from .renderers import ComfyRenderer, Outcome, Pending, Renderer, SketchRenderer
from .server.client import DEFAULT_SERVER, Client
from .server.job import Waiting
from .workflow import Overrides, Request, Workflow

__all__ = [
    "DEFAULT_MODEL",
    "DEFAULT_SERVER",
    "JUDGE_VERSION",
    "MAX_SEED",
    "SHIPPED",
    "Axis",
    "Brief",
    "CalibratorError",
    "Choice",
    "Client",
    "ComfyRenderer",
    "InputError",
    "JudgeError",
    "LocalJudge",
    "Outcome",
    "Overrides",
    "Pending",
    "RenderError",
    "Renderer",
    "Report",
    "ReportError",
    "Request",
    "Rubric",
    "ServerDown",
    "SetupError",
    "SketchRenderer",
    "Waiting",
    "Workflow",
    "WorkflowError",
    "as_code_block",
    "check_libraries",
    "fingerprint",
    "open_picture",
    "open_reference",
    "open_workflow",
    "png_bytes",
    "read_text",
    "safe_name",
    "shrink",
    "write_whole",
]
