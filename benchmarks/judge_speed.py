"""Our judge against one that generates JSON, on the same model: Qwen3-VL's real shape with random weights."""

import argparse
import resource
import time
from statistics import median

import torch

from bridge.sketch import draw
from comfy_nodes.common.defaults import EMBEDDING_MODEL
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import shrink
from comfy_nodes.judge.backends.base import Witnesses
from comfy_nodes.judge.backends.beams import NEXT_TOKENS
from comfy_nodes.judge.backends.framing import MAX_PIXELS
from comfy_nodes.judge.backends.loading import best_dtype, load_embedding_model
from comfy_nodes.judge.backends.tokens import TokenLook
from comfy_nodes.judge.judge import ModelJudge, assess
from optimizer import SearchSpace
from tests.support.qwen import SHAPES, random_qwen

DECODED_TOKENS = 200
ANSWER_TOKENS = 4


def generated_json_judge(model, reference, picture, axes):
    """The usual design: both pictures in, a JSON report out. It sees pictures of the same size as ours."""
    instruction = (
        f"The first image is the reference and the second is generated. Compare them on {', '.join(axes)}. Reply with "
        'JSON only: {"overall_score": 0..1, "axes": {name: {"score": 0..1, "diff": "..."}}, "fix_suggestions": [...]}'
    )
    content = [{"type": "image"}, {"type": "image"}, {"type": "text", "text": instruction}]
    text = model.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    inputs = model.processor(
        text=[text], images=[shrink(p, MAX_PIXELS) for p in (reference, picture)], return_tensors="pt"
    )
    length = {"min_new_tokens": DECODED_TOKENS, "max_new_tokens": DECODED_TOKENS}
    return model.network.generate(**inputs.to(model.network.device), do_sample=False, **length).tolist()


@torch.inference_mode()
def describe_as_if_trained(look, questions, count):
    """Random weights finish no phrase, which would save us work. This does the work of a trained model's answers."""
    model = look.model
    for length in range(ANSWER_TOKENS + 1 if questions else 0):
        beams = [model.question_tokens(question) + (beam,) * length for question in questions for beam in (100, 101)]
        model.logits(look.runner.states(beams)).softmax(dim=1).topk(NEXT_TOKENS)
    return [{"a plain short answer": 1.0} for _ in questions]


def seconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def peak_gigabytes():
    on_gpu = torch.cuda.is_available()
    return (
        torch.cuda.max_memory_allocated() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ) / 1e9


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="2b")
    parser.add_argument("--spaces", nargs="+", default=["demo", "lingerie"])
    arguments = parser.parse_args()
    TokenLook.describe = describe_as_if_trained
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    with device:
        model = random_qwen(arguments.shape, dtype=best_dtype(device))
    embedding = load_embedding_model(EMBEDDING_MODEL, best_dtype(device))
    embedding.network.to(device)
    reference, *pictures = (draw("", seed).resize((1024, 1024)) for seed in range(4))
    ours = {}
    for name in arguments.spaces:
        rubric = SearchSpace.load(name).rubric
        judge, goal = ModelJudge(Witnesses(model, embedding)), Goal([reference], rubric)
        first = seconds(assess, judge, goal, [reference])
        ours[name] = median(seconds(assess, judge, goal, [picture]) for picture in pictures)
        print(
            f"{name}: {ours[name]:.3f} s a picture, {first:.1f} s for the reference; peak {peak_gigabytes():.1f} GB",
            flush=True,
        )
    baseline = min(seconds(generated_json_judge, model, reference, picture, rubric.axes) for picture in pictures[:2])
    print(
        f"generated JSON: {baseline:.1f} s;",
        ", ".join(f"{baseline / time:.1f}x on {name}" for name, time in ours.items()),
    )
