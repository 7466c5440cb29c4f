"""The node that scores a picture against the reference."""

from typing import TYPE_CHECKING, Any

from PIL import Image

from ..judge.loading import DEFAULT_MODEL
from ..judge.rubric import DEFAULT_AXES, Rubric
from ..pictures import as_rgb
from . import folders
from .memory import judge_on_device

if TYPE_CHECKING:
    from torch import Tensor


class QwenVLImageJudge:
    CATEGORY = "Prompt Calibrator"
    DESCRIPTION = "Scores a picture against a reference, axis by axis, and says what to change."
    FUNCTION = "judge"
    OUTPUT_NODE = True
    RETURN_TYPES = ("FLOAT", "STRING")
    RETURN_NAMES = ("score", "report")

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        def text(default: str, tooltip: str, **options: bool) -> tuple[str, dict[str, Any]]:
            return "STRING", {"default": default, "tooltip": tooltip, **options}

        return {
            "required": {
                "reference_image": ("IMAGE", {"tooltip": "The picture to match. Of a batch, the first."}),
                "generated_image": ("IMAGE", {"tooltip": "The picture to score. Of a batch, the best is reported."}),
            },
            "optional": {
                "run_tag": text("manual", "Names the report files: calib_<run_tag>.json and .md."),
                "report_dir": text("", "A folder inside ComfyUI's output folder. Empty means calibrator."),
                "model": text(DEFAULT_MODEL, "A Hugging Face id, or a folder under ComfyUI's models folder."),
                "axes": text(DEFAULT_AXES, "What to compare: names, or one `name: question` a line.", multiline=True),
                "prompt": text("", "The prompt that drew the picture, for the report. It changes no score."),
            },
        }

    def judge(
        self,
        reference_image: "Tensor",
        generated_image: "Tensor",
        run_tag: str = "manual",
        report_dir: str = "",
        model: str = DEFAULT_MODEL,
        axes: str = DEFAULT_AXES,
        prompt: str = "",
    ) -> dict[str, Any]:
        folder, rubric = folders.report_folder(report_dir), Rubric.parse(axes)
        judge = judge_on_device(folders.model_source(model.strip() or DEFAULT_MODEL))
        report = judge.score(_pictures(reference_image[:1])[0], _pictures(generated_image), rubric, prompt, run_tag)
        report.write(folder)
        return {
            "ui": {"report": [report.to_dict()], "text": ["\n".join(report.lines())]},
            "result": (report.overall_score, report.model_dump_json()),
        }


def _pictures(batch: "Tensor") -> list[Image.Image]:
    """(batch, height, width, channels) in 0..1, cut to bytes as ComfyUI's savers do."""
    return [
        as_rgb(Image.fromarray((frame.float() * 255).clamp(0, 255).byte().cpu().squeeze(-1).numpy())) for frame in batch
    ]
