"""Keep one judge in ComfyUI's care, so that it is moved off the GPU when the generator needs the room."""

from typing import Any

from ..common.defaults import EMBEDDING_MODEL
from ..judge.backends.loading import load_unverified
from ..judge.judge import ModelJudge
from . import folders

WORKING_MEMORY = 1024**3

# ComfyUI drops node instances between prompts and holds a patcher only weakly, so this module owns both.
_loaded: dict[str, tuple[ModelJudge, Any]] = {}


def judge_on_device(source: str) -> ModelJudge:
    """The judge, loaded once and brought back to the device if ComfyUI has evicted it."""
    if source in _loaded:
        judge, patcher = _loaded[source]
        _claim_device(patcher)
        return judge
    _loaded.clear()
    _loaded[source] = _load(source)
    return _loaded[source][0]


def _load(source: str) -> tuple[ModelJudge, Any]:
    import torch
    from comfy import model_management
    from comfy.model_patcher import ModelPatcher

    device = model_management.get_torch_device()
    loaded = load_unverified(source, folders.model_source(EMBEDDING_MODEL), device)
    # The patcher sets `device`, which a transformers model does not allow, so it gets a plain holder.
    holder = torch.nn.ModuleDict({f"network_{number}": network for number, network in enumerate(loaded.networks)})
    for module in holder.modules():
        if isinstance(module, torch.nn.ModuleList):
            for layer in module:
                layer.register_forward_pre_hook(lambda *_: model_management.throw_exception_if_processing_interrupted())
    patcher = ModelPatcher(holder, load_device=device, offload_device=torch.device("cpu"))
    _claim_device(patcher)
    return ModelJudge(loaded.verified()), patcher


def _claim_device(patcher: Any) -> None:
    from comfy import model_management

    model_management.load_models_gpu([patcher], memory_required=WORKING_MEMORY, force_full_load=True)
