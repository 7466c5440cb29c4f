"""The nodes that run the judge: one scores a picture against the reference, and one only answers questions."""

import base64
import contextlib
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PIL import Image
from pydantic import BaseModel, ValidationError

from ..common.errors import CalibratorError, JudgeError, JudgeOutOfMemory, first_problem
from ..common.goal import Goal
from ..common.measurement import Measurement, Questions
from ..common.out_of_memory import with_a_remedy_for_the_judge
from ..common.pictures import as_rgb
from ..common.rubric import DEFAULT_AXES, Rubric
from ..judge.checklist import Checklist
from ..judge.judge import ModelJudge, complete, read_reference
from ..judge.scoring import score_batch
from . import folders, models
from .memory import judge_on_device

if TYPE_CHECKING:
    from torch import Tensor

MAX_SENT_CHARACTERS = 20_000_000
THUMBNAIL_SIZE = (144, 144)  # Twice its size in the node's box, for dense screens.


def _text(default: str, tooltip: str, **options: bool) -> tuple[str, dict[str, Any]]:
    return "STRING", {"default": default, "tooltip": tooltip, **options}


_MODEL_INPUT = _text(
    "",
    "A Qwen3-VL file in text_encoders, a folder under models, or a Hugging Face id. "
    "Empty takes one that you have, or else downloads one that fits your card.",
)
_CLIP_INPUT = "CLIP", {"tooltip": "The workflow's own Qwen3-VL, to judge with in place of `model`. LoRAs are left out."}


class QwenVLImageJudge:
    CATEGORY = "Prompt Calibrator"
    DESCRIPTION = "Scores a picture against a reference, axis by axis, and says what to change."
    FUNCTION = "judge"
    OUTPUT_NODE = True
    RETURN_TYPES = ("FLOAT", "STRING")
    RETURN_NAMES = ("score", "report")
    OUTPUT_TOOLTIPS = (
        "How like the reference the picture is, from 0 to 1.",
        "The report as JSON: each axis's score, what differs, and what to try.",
    )
    SEARCH_ALIASES = ["score", "compare images", "similarity", "reference"]

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return {
            "required": {
                "reference_image": ("IMAGE", {"tooltip": "The picture to match. Of a batch, the first."}),
                "generated_image": ("IMAGE", {"tooltip": "The picture to score. Of a batch, the best is reported."}),
            },
            "optional": {
                "run_tag": _text("manual", "Names the report files: calib_<run_tag>.json and .md."),
                "report_dir": _text("", "A folder inside ComfyUI's output folder. Empty means calibrator."),
                "model": _MODEL_INPUT,
                "axes": _text(
                    DEFAULT_AXES, "What to compare: names, or one question or `name: question` a line.", multiline=True
                ),
                "prompt": _text("", "The prompt that drew the picture, for the report. It changes no score."),
                "checklist": _text(
                    "", "Leave this open. A study sends its own reading of the reference.", forceInput=True
                ),
                "clip": _CLIP_INPUT,
            },
        }

    @classmethod
    def VALIDATE_INPUTS(
        cls, model: str | None = "", axes: str | None = "", report_dir: str | None = "", clip: Any = "not linked"
    ) -> bool | str:
        """As the graph is queued, so that a mistake costs no render. A linked input is None here."""
        try:
            folders.report_folder(report_dir or "")
            Rubric.parse(axes or DEFAULT_AXES)
            if model and model.strip() and clip is not None:
                models.check_model(model)
        except CalibratorError as error:
            return str(error)
        return True

    def judge(
        self,
        reference_image: "Tensor",
        generated_image: "Tensor",
        run_tag: str = "manual",
        report_dir: str = "",
        model: str = "",
        axes: str = DEFAULT_AXES,
        prompt: str = "",
        checklist: str = "",
        clip: Any = None,
    ) -> dict[str, Any]:
        folder = folders.report_folder(report_dir)
        checks = _parse_sent(Checklist, checklist) if checklist else Rubric.parse(axes)
        reference, pictures = _pictures(reference_image[:1])[0], _pictures(generated_image)
        with _opened_judge(model, clip) as judge:
            if isinstance(checks, Rubric):
                checks = Checklist.of(checks, read_reference(judge, Goal([reference], checks)))
            nothing = Measurement(judge=judge.identity)
            measurements = [complete(judge, picture, checks, nothing) for picture in pictures]
        report = score_batch(checks, measurements, prompt, run_tag)
        report.write(folder)
        shown = {
            "report": [report.to_dict()],
            "text": ["\n".join(report.lines())],
            "measurements": [measurement.model_dump() for measurement in measurements],
        }
        if not checklist:  # A study keeps its own pictures, and these would only swell ComfyUI's history.
            judged = pictures[report.batch_index]
            shown["thumbnails"] = [{"reference": _thumbnail(reference), "judged": _thumbnail(judged)}]
        return {"ui": shown, "result": (report.overall_score, report.model_dump_json())}


class CalibratorQuestions:
    CATEGORY = "Prompt Calibrator"
    DESCRIPTION = "Answers a study's questions about its reference or a stored render. The optimizer queues it."
    DEV_ONLY = True
    FUNCTION = "answer"
    OUTPUT_NODE = True
    RETURN_TYPES = ()

    @classmethod
    def INPUT_TYPES(cls) -> dict[str, Any]:
        return {
            "required": {
                "image": ("IMAGE", {"tooltip": "The picture to ask about. Of a batch, the first."}),
                "questions": _text("{}", "The questions, as JSON.", multiline=True),
                "model": _MODEL_INPUT,
            },
            "optional": {"clip": _CLIP_INPUT},
        }

    def answer(self, image: "Tensor", questions: str, model: str, clip: Any = None) -> dict[str, Any]:
        asked = _parse_sent(Questions, questions)
        with _opened_judge(model, clip) as judge:
            measurement = judge.measure(_pictures(image[:1])[0], asked)
        return {"ui": {"measurements": [measurement.model_dump()]}}


@contextlib.contextmanager
def _opened_judge(model: str, clip: Any) -> Iterator[ModelJudge]:
    from comfy import model_management

    try:
        with with_a_remedy_for_the_judge(), judge_on_device(model, clip) as judge:
            yield judge
    except JudgeOutOfMemory:
        model_management.unload_all_models()  # As ComfyUI does for torch's own error, so that a second try has room.
        raise


def _parse_sent[Sent: BaseModel](kind: type[Sent], text: str) -> Sent:
    name = kind.__name__.lower()
    if len(text) > MAX_SENT_CHARACTERS:
        raise JudgeError(f"{name}: over {MAX_SENT_CHARACTERS:,} characters. List fewer options.")
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise JudgeError(f"{name}: {first_problem(error)}. Use one release for the pack and the optimizer.") from None


def _thumbnail(picture: Image.Image) -> str:
    """A JPEG in base64. It travels with the report, so that the box always shows what was judged."""
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail(THUMBNAIL_SIZE)
    small.save(file, "JPEG")
    return base64.b64encode(file.getvalue()).decode()


def _pictures(batch: "Tensor") -> list[Image.Image]:
    """From (batch, height, width, channels) in 0..1, cut to bytes as ComfyUI's savers do."""
    frames = (batch.float() * 255).clamp(0, 255).byte().cpu().squeeze(-1).numpy()
    return [as_rgb(Image.fromarray(frame)) for frame in frames]
