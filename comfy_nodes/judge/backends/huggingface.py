"""The back end for Hugging Face transformers models, such as Qwen3-VL."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from PIL import Image, ImageOps

from ...common.errors import JudgeError
from ...common.pictures import shrink
from ..wording import asks_for_a_quote, claim, question_and_start
from .beams import Beam, PhraseSearch, Tokens
from .passes import CachedPass, PlainPass, TreePass

MAX_PIXELS = 448 * 448
MAX_ASPECT = 8
MAX_ANSWER_TOKENS = 10
NEXT_TOKENS = 12  # How many are weighed after each beam.
_SLOT = "\ue000"  # A private-use character marks the question's place in the chat template.
_PROBES = [claim("color", color) for color in ("blue", "green", "red")]

log = logging.getLogger(__name__)


class TransformersModel:
    """Wraps a network and its processor. `verify` picks the fastest pass that is right for it."""

    def __init__(self, network: Any, processor: Any, weights: str) -> None:
        self.network, self.processor, self.weights = network.eval(), processor, weights
        self.make_pass: type[PlainPass] = TreePass
        self.question_tokens: Callable[[str], Tokens] = lru_cache(maxsize=50_000)(self._question_tokens)
        content = [{"type": "image"}, {"type": "text", "text": _SLOT}]
        quiet = {"enable_thinking": False} if "enable_thinking" in str(processor.chat_template) else {}
        chat = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False, **quiet
        )
        self._opening, closing = chat.split(_SLOT)
        self._closing = self._encode(closing, split_special_tokens=False)
        self._before_answer = "" if closing[-1:].isspace() else " "
        self.yes, self.no = self._spellings("yes"), self._spellings("no")
        _flatten_patch_embedding(network)
        if hasattr(processor.image_processor, "do_image_splitting"):  # transformers 4.57 ignores it as an argument.
            processor.image_processor.do_image_splitting = False

    def look(self, picture: Image.Image) -> "TransformersLook":
        """Prepare a picture. The network reads it with the first questions, and only then."""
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
        prefix = dict(inputs.to(device=weight.device, dtype=weight.dtype))
        return TransformersLook(self, self.make_pass(self.network.model, prefix))

    def answer_tokens(self, answer: str) -> Tokens:
        return self._encode(f" {answer}")

    def spell(self, answer: Tokens) -> str:
        """With a line break for the end of the turn, which is a special token."""
        return self.text(answer) + ("" if self.text(answer[-1:]) else "\n")

    def text(self, tokens: Tokens) -> str:
        return str(self.processor.tokenizer.decode(list(tokens), skip_special_tokens=True))

    @torch.inference_mode()
    def verify(self) -> None:
        """Refuse a model that does not answer yes or no, and leave any fast pass that disagrees with the plain one."""
        logits = self.network.get_output_embeddings()(self.choose_pass()).float()
        if logits.softmax(dim=0)[self.yes + self.no].sum() < 0.5:
            raise JudgeError(
                f"The judge model answers {self.text((int(logits.argmax()),))!r} to a yes-or-no question. "
                "Use Instruct weights, not Thinking or base ones."
            )

    @torch.inference_mode()
    def choose_pass(self) -> torch.Tensor:
        """Set `make_pass`, and return the plain pass's state on the probe."""
        backbone, prefix = self.network.model, self.look(Image.new("RGB", (256, 192), "red")).runner.prefix
        probes = [self.question_tokens(probe) for probe in _PROBES]
        expected = PlainPass(backbone, prefix).states(probes[-1:])[0]
        tolerance = 1e-3 if expected.dtype == torch.float32 else 0.08
        # A mask cannot keep questions apart in recurrent layers, and would override a sliding window.
        layers = getattr(self.network.config.get_text_config(), "layer_types", None) or []
        maskable = all(layer == "full_attention" for layer in layers)
        for make_pass in (TreePass, CachedPass) if maskable else (CachedPass,):
            try:
                state = make_pass(backbone, prefix).states(probes)[-1]
            except (ValueError, TypeError, IndexError, RuntimeError, AttributeError) as error:
                if isinstance(error, torch.OutOfMemoryError):
                    raise
                log.debug("%s failed: %s", make_pass.__name__, error)
                continue
            if (state - expected).float().norm() <= tolerance * expected.float().norm():
                self.make_pass = make_pass
                return expected
        log.warning("This judge model cannot reuse its work on a picture, so it will be slow.")
        self.make_pass = PlainPass
        return expected

    def _spellings(self, word: str) -> list[int]:
        """Every token that is this word, in any usual case, with or without a space. Models differ in their habits."""
        texts = [space + case for space in ("", " ") for case in (word, word.title(), word.upper())]
        return sorted({tokens[0] for tokens in map(self._encode, texts) if len(tokens) == 1})

    def _question_tokens(self, text: str) -> Tokens:
        question, start = question_and_start(text)
        return self._encode(question) + self._closing + self._encode(self._before_answer + start if start else "")

    def _encode(self, text: str, *, split_special_tokens: bool = True) -> Tokens:
        """By default an option that spells a special token, such as `<|image_pad|>`, stays text."""
        encode = self.processor.tokenizer.encode
        return tuple(encode(text, add_special_tokens=False, split_special_tokens=split_special_tokens))


@dataclass
class TransformersLook:
    model: TransformersModel
    runner: PlainPass

    @torch.inference_mode()
    def read(self, claims: Sequence[str], descriptions: Sequence[tuple[str, str]]) -> tuple[list[float], list[float]]:
        """All from one pass."""
        model = self.model
        sequences = [model.question_tokens(claim) for claim in claims]
        answers = [model.answer_tokens(answer) for _, answer in descriptions]
        for (question, _), answer in zip(descriptions, answers, strict=True):
            sequences += [model.question_tokens(question) + answer[:length] for length in range(len(answer))]
        if not sequences:
            return [], []
        after_claims, *within_answers = torch.split(self.runner.states(sequences), [len(claims), *map(len, answers)])
        head = model.network.get_output_embeddings()
        # A few rows of the head instead of the vocabulary, in fp32: bf16 rounds logits to steps of 1/8.
        yes, no = ((after_claims.float() @ head.weight[rows].float().T).logsumexp(1) for rows in (model.yes, model.no))
        log_odds: list[float] = (yes - no).tolist()
        fits = [_fit(head(states).float(), answer) for states, answer in zip(within_answers, answers, strict=True)]
        if not all(map(math.isfinite, log_odds + fits)):
            raise JudgeError("The judge model gave NaN. Its weights are damaged or overflow on this device.")
        return log_odds, fits

    @torch.inference_mode()
    def describe(self, questions: Sequence[str], count: int) -> list[dict[str, float]]:
        """All the questions' beams side by side, with one pass for each token."""
        model = self.model
        searches = [PhraseSearch(count, model.spell, is_quote=asks_for_a_quote(question)) for question in questions]
        for _ in range(MAX_ANSWER_TOKENS):
            sequences = [
                model.question_tokens(question) + beam.tokens
                for question, search in zip(questions, searches, strict=True)
                for beam in search.beams
            ]
            if not sequences:
                break
            logits = model.network.get_output_embeddings()(self.runner.states(sequences))
            chances, tokens = logits.float().softmax(dim=1).topk(NEXT_TOKENS)
            rows = zip(tokens.tolist(), chances.tolist(), strict=True)
            for search in searches:
                search.advance(
                    Beam((*beam.tokens, token), beam.chance * chance)
                    for beam in search.beams
                    for token, chance in zip(*next(rows), strict=True)
                )
        return [search.phrases for search in searches]


def _fit(logits: torch.Tensor, answer: Tokens) -> float:
    """From (tokens, vocabulary): the gaps to the model's own choices, which unlike a log-probability scale as
    log-odds do. Their sum grows by chance with the root of the length, so it is divided by that."""
    gaps = logits[range(len(answer)), list(answer)] - logits.amax(dim=1)
    return float(gaps.sum()) / math.sqrt(len(answer))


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
