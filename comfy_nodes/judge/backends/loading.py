"""Load the judge's models from a hub id or a folder: safetensors only, and no code from their authors."""

import contextlib
import hashlib
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from ...common.defaults import DEFAULT_MODEL, EMBEDDING_MODEL
from ...common.errors import JudgeError
from .base import Witnesses

if TYPE_CHECKING:
    import torch

    from .huggingface import TransformersModel
    from .siglip import SiglipModel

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


@dataclass(frozen=True)
class Loaded:
    """Both witnesses in main memory. Move their networks to the device, and then take them with `verified`."""

    vision: "TransformersModel"
    embedding: "SiglipModel"

    @property
    def networks(self) -> list["torch.nn.Module"]:
        return [self.vision.network, self.embedding.network]

    def verified(self) -> Witnesses:
        from huggingface_hub import cached_assets_path

        self.vision.verify()
        return Witnesses(self.vision, self.embedding, cached_assets_path("prompt-calibrator", "text-vectors"))


def load_unverified(source: str, embedding_source: str, device: "torch.device") -> Loaded:
    """In the number format that suits `device`."""
    check_libraries()
    return Loaded(load_vision_model(source, device), load_embedding_model(embedding_source, device))


def load(source: str) -> Witnesses:
    """The verified witnesses on this machine's best device."""
    check_libraries()
    import torch
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    enable_progress_bars()  # Those of downloads only.
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    loaded = load_unverified(source, EMBEDDING_MODEL, device)
    for network in loaded.networks:
        network.to(device)
    return loaded.verified()


def load_vision_model(source: str, device: "torch.device") -> "TransformersModel":
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from .huggingface import TransformersModel

    remedy = f"Name a Hugging Face vision-language model such as {DEFAULT_MODEL}, or a folder with its safetensors."
    with _explained(f"The judge model {source}", remedy):
        processor = AutoProcessor.from_pretrained(source, trust_remote_code=False)  # type: ignore[no-untyped-call]
        network = AutoModelForImageTextToText.from_pretrained(
            source, dtype=best_dtype(device), use_safetensors=True, trust_remote_code=False
        )
        return TransformersModel(network, processor, _weights_digest(source))


def load_embedding_model(source: str, device: "torch.device") -> "SiglipModel":
    import transformers
    from tokenizers import Tokenizer
    from transformers.utils.hub import cached_file

    from .siglip import SiglipModel

    remedy = "Go online for its first use, or put a copy of it in Hugging Face's cache or among ComfyUI's models."
    with _explained(f"The embedding model {source}", remedy), _without_warnings():
        network = transformers.SiglipModel.from_pretrained(source, dtype=best_dtype(device), use_safetensors=True)
        pictures = transformers.SiglipImageProcessor.from_pretrained(source)
        # Straight from its file, since transformers' class for it needs sentencepiece and protobuf.
        tokenizer = Tokenizer.from_file(str(cached_file(source, "tokenizer.json")))
        return SiglipModel(network, pictures, tokenizer, _weights_digest(source))


@contextlib.contextmanager
def _explained(model: str, remedy: str) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, ImportError, AttributeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise JudgeError(f"{model} cannot be loaded: {reason}\n{remedy}") from error


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """transformers complains of token ids in SigLIP's config, which nothing uses."""
    logger = logging.getLogger("transformers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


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
