"""Load a judge model from a hub id or a folder: safetensors only, and no code from the model's author."""

import hashlib
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from ...common.defaults import DEFAULT_MODEL
from ...common.errors import JudgeError

if TYPE_CHECKING:
    import torch

    from .huggingface import TransformersModel

MIN_TRANSFORMERS = "4.57"
SAMPLES_OF_A_FILE, SAMPLE_BYTES = 256, 1024


def check_libraries() -> None:
    try:
        version = metadata.version("transformers")
        metadata.version("torchvision")
    except metadata.PackageNotFoundError as error:
        raise JudgeError(
            f'A local judge needs {error.name}. In the project\'s folder, run: pip install ".[judge]"'
        ) from None
    if Version(version) < Version(MIN_TRANSFORMERS):
        raise JudgeError(
            f"The judge needs transformers {MIN_TRANSFORMERS} or later, and this Python has {version}. "
            f'Run: python -m pip install -U "transformers>={MIN_TRANSFORMERS}"'
        )


def load_unverified(source: str, device: "torch.device") -> "TransformersModel":
    """The model in main memory, in the number format that suits `device`. Move it there, then `verify` it."""
    check_libraries()
    from safetensors import SafetensorError
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from .huggingface import TransformersModel

    try:
        processor = AutoProcessor.from_pretrained(source, trust_remote_code=False)  # type: ignore[no-untyped-call]
        network = AutoModelForImageTextToText.from_pretrained(
            source, dtype=best_dtype(device), use_safetensors=True, trust_remote_code=False
        )
        return TransformersModel(network, processor, _weights_digest(source))
    except (OSError, ValueError, ImportError, AttributeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise JudgeError(
            f"The judge model {source} cannot be loaded: {reason}\n"
            f"Name a Hugging Face vision-language model such as {DEFAULT_MODEL}, or a folder with its safetensors."
        ) from error


def load(source: str) -> "TransformersModel":
    """The verified model on this machine's best device."""
    check_libraries()
    import torch
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    enable_progress_bars()  # Those of downloads only.
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    model = load_unverified(source, device)
    model.network.to(device)
    model.verify()
    return model


def best_dtype(device: "torch.device") -> "torch.dtype":
    """bf16 where the hardware has it. Emulated, it is several times slower than the alternatives."""
    import torch

    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    return torch.bfloat16


def _weights_digest(source: str) -> str:
    """From blocks all over the weight files. To read them whole would take as long as loading them."""
    from transformers.utils.hub import cached_file

    folder = Path(str(cached_file(source, "config.json", local_files_only=True))).parent
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        size = path.stat().st_size
        with path.open("rb") as file:
            for sample in range(SAMPLES_OF_A_FILE):
                file.seek(sample * size // SAMPLES_OF_A_FILE)
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]
