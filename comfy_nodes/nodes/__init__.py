"""The node classes. ComfyUI and torch are imported only when a node runs."""

from typing import Any

from .judge import QwenVLImageJudge
from .receptor import CalibratorPromptReceptor

NODE_CLASS_MAPPINGS: dict[str, Any] = {node.__name__: node for node in (CalibratorPromptReceptor, QwenVLImageJudge)}
NODE_DISPLAY_NAME_MAPPINGS = {
    CalibratorPromptReceptor.__name__: "SxCP External Prompt (Receptor)",
    QwenVLImageJudge.__name__: "Qwen3-VL Image Judge (Calibrator)",
}
