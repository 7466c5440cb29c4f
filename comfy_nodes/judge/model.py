"""A vision-language model as an instrument: yes/no log-odds, short descriptions, and how well a description fits."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..errors import JudgeError
from ..pictures import shrink
from .passes import CachedPass, PlainPass, Tokens, TreePass
from .rubric import claim

MAX_PIXELS = 448 * 448
MAX_ASPECT = 8
MAX_ANSWER_TOKENS = 12
_SLOT = "\ue000"  # A private-use character marks the question's place in the chat template.
_PROBES = [claim("color", color) for color in ("blue", "green", "red")]

log = logging.getLogger(__name__)


class VisionModel:
    """Wraps a transformers model and its processor. `verify` picks the fastest pass that is right for it."""

    def __init__(self, network: Any, processor: Any) -> None:
        self.network, self.processor = network.eval(), processor
        self.make_pass: type[PlainPass] = TreePass
        self.tokenize: Callable[[str], Tokens] = lru_cache(maxsize=50_000)(self._question_tokens)
        content = [{"type": "image"}, {"type": "text", "text": _SLOT}]
        quiet = {"enable_thinking": False} if "enable_thinking" in str(processor.chat_template) else {}
        chat = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False, **quiet
        )
        self._opening, closing = chat.split(_SLOT)
        self._closing = self._encode(closing, split_special_tokens=False)
        space = "" if closing[-1:].isspace() else " "
        self._yes_no = [self._encode(space + word)[0] for word in ("Yes", "No")]
        self._lower_case = [self._encode(space + word)[0] for word in ("yes", "no")]
        _flatten_patch_embedding(network)
        if hasattr(processor.image_processor, "do_image_splitting"):  # transformers 4.57 ignores it as an argument.
            processor.image_processor.do_image_splitting = False

    def look(self, picture: Image.Image) -> PlainPass:
        """Prepare a picture. The model reads it with the first questions, and only then."""
        least = max(*picture.size, 32 * MAX_ASPECT) // MAX_ASPECT
        size = max(picture.width, least), max(picture.height, least)
        if size != picture.size:
            picture = ImageOps.pad(picture, size, color="grey")
        inputs = self.processor(
            text=[self._opening],
            images=[shrink(picture, MAX_PIXELS)],
            add_special_tokens=False,
            return_tensors="pt",
        )
        weight = self.network.get_output_embeddings().weight
        return self.make_pass(self.network.model, dict(inputs.to(device=weight.device, dtype=weight.dtype)))

    @torch.inference_mode()
    def read(
        self, look: PlainPass, claims: Sequence[str], answers: Sequence[tuple[str, Tokens]] = ()
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The log-odds of yes for each claim, and the fit of each (question, answer), from one pass."""
        steps = [self.tokenize(question) + answer[:n] for question, answer in answers for n in range(len(answer))]
        states = look.states([*map(self.tokenize, claims), *steps])
        head = self.network.get_output_embeddings()
        # Two rows of the head instead of the vocabulary, in fp32: bf16 rounds logits to steps of 1/8.
        yes, no = head.weight[self._yes_no].float()
        log_odds = states[: len(claims)].float() @ (yes - no)
        fits = []
        if answers:
            rows = head(states[len(claims) :]).float().split([len(answer) for _, answer in answers])
            for (_, answer), logits in zip(answers, rows, strict=True):
                # The gap to the model's own choice, not a log-probability, so that it scales as log-odds do.
                fits.append(float((logits[range(len(answer)), list(answer)] - logits.amax(dim=1)).sum()))
        if not np.isfinite([*log_odds.tolist(), *fits]).all():
            raise JudgeError("The judge model gave NaN. Its weights are damaged or overflow on this device.")
        return log_odds.double().cpu().numpy(), np.array(fits)

    @torch.inference_mode()
    def describe(self, look: PlainPass, questions: Sequence[str]) -> list[Tokens]:
        """Greedy answers to all the questions side by side, each ending at its first full stop or at the cap."""
        answers: list[Tokens] = [() for _ in questions]
        unfinished = list(range(len(questions)))
        for _ in range(MAX_ANSWER_TOKENS):
            if not unfinished:
                break
            states = look.states([self.tokenize(questions[i]) + answers[i] for i in unfinished])
            tokens = self.network.get_output_embeddings()(states).argmax(dim=1).tolist()
            for i, token in zip(list(unfinished), tokens, strict=True):
                piece = self.text((token,))
                if not piece or "." in piece or "\n" in piece:
                    unfinished.remove(i)
                else:
                    answers[i] += (token,)
        return answers

    def text(self, tokens: Tokens) -> str:
        return str(self.processor.tokenizer.decode(list(tokens), skip_special_tokens=True))

    @torch.inference_mode()
    def verify(self) -> None:
        """Refuse a model that does not answer yes or no, and leave any fast pass that disagrees with the plain one."""
        logits = self.network.get_output_embeddings()(self.choose_pass()).float()
        if logits.softmax(dim=0)[[*self._yes_no, *self._lower_case]].sum() < 0.5:
            raise JudgeError(
                f"The judge model answers {self.text((int(logits.argmax()),))!r} to a yes-or-no question. "
                "Use Instruct weights, not Thinking or base ones."
            )

    @torch.inference_mode()
    def choose_pass(self) -> torch.Tensor:
        """Set `make_pass`, and return the plain pass's state on the probe."""
        look = self.look(Image.new("RGB", (256, 192), "red"))
        probes = [self.tokenize(probe) for probe in _PROBES]
        expected = PlainPass(look.backbone, look.prefix).states(probes[-1:])[0]
        tolerance = 1e-3 if expected.dtype == torch.float32 else 0.08
        # A mask cannot keep questions apart in recurrent layers, and would override a sliding window.
        layers = getattr(self.network.config.get_text_config(), "layer_types", None) or []
        maskable = all(layer == "full_attention" for layer in layers)
        for self.make_pass in (TreePass, CachedPass) if maskable else (CachedPass,):
            try:
                state = self.make_pass(look.backbone, look.prefix).states(probes)[-1]
            except (ValueError, TypeError, IndexError, RuntimeError, AttributeError) as error:
                if isinstance(error, torch.OutOfMemoryError):
                    raise
                log.debug("%s failed: %s", self.make_pass.__name__, error)
                continue
            if (state - expected).float().norm() <= tolerance * expected.float().norm():
                return expected
        log.warning("This judge model cannot reuse its work on a picture, so it will be slow.")
        self.make_pass = PlainPass
        return expected

    def _question_tokens(self, question: str) -> Tokens:
        return self._encode(question) + self._closing

    def _encode(self, text: str, *, split_special_tokens: bool = True) -> Tokens:
        """By default an option that spells a special token, such as `<|image_pad|>`, stays text."""
        encode = self.processor.tokenizer.encode
        return tuple(encode(text, add_special_tokens=False, split_special_tokens=split_special_tokens))


class _PatchProjection(torch.nn.Module):
    """A Conv3d whose kernel covers its whole input is a matrix product, which some GPUs run 10-20 times faster."""

    def __init__(self, convolution: torch.nn.Conv3d) -> None:
        super().__init__()
        self.weight, self.bias = convolution.weight, convolution.bias

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(patches.flatten(1), self.weight.flatten(1), self.bias)


def _flatten_patch_embedding(network: torch.nn.Module) -> None:
    for name, module in list(network.named_modules()):
        if name.endswith("visual.patch_embed") and isinstance(module.proj, torch.nn.Conv3d):
            module.proj = _PatchProjection(module.proj)
