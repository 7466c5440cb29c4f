"""The time to draft a space, against a caption of 100 tokens by the same loaded model."""

import argparse
from statistics import median

from benchmarks.judge_speed import seconds
from bridge.drafting.draft import draft_knobs
from bridge.drafting.viewing import View
from bridge.sketch import draw
from comfy_nodes.common.defaults import DEFAULT_MODEL
from comfy_nodes.common.pictures import open_picture, shrink
from comfy_nodes.judge.backends import loading
from comfy_nodes.judge.backends.framing import MAX_PIXELS
from comfy_nodes.judge.judge import ModelJudge
from optimizer import SearchSpace
from tests.support.project import SHARED

TOKENS = 100


def caption(model, picture):
    content = [{"type": "image"}, {"type": "text", "text": "Describe this image in detail."}]
    text = model.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    inputs = model.processor(text=[text], images=[shrink(picture, MAX_PIXELS)], return_tensors="pt")
    inputs = inputs.to(device=model.network.device, dtype=model.network.dtype)
    return model.network.generate(**inputs, do_sample=False, min_new_tokens=TOKENS, max_new_tokens=TOKENS).tolist()


def draft(witnesses, picture):
    """By a judge that remembers nothing, so that the grey picture is read too."""
    outline = SearchSpace.from_dict({"open": True, "dialect": "phrases"})
    knobs = draft_knobs(outline, [View(ModelJudge(witnesses), picture)]).knobs
    print(" ", outline.with_growth(knobs).candidate({name: options[0] for name, options in knobs.items()}).prompt)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    witnesses = loading.load(parser.parse_args().model)
    draft(witnesses, draw("", 0))  # Caches the vocabulary.
    pictures = [*map(open_picture, sorted(SHARED.glob("pictures/*.jpg")))] or [draw("", seed) for seed in range(1, 9)]
    ours = [seconds(draft, witnesses, picture) for picture in pictures]
    theirs = median(seconds(caption, witnesses.vision, picture) for picture in pictures[:5])
    print(f"draft {median(ours):.1f} s (at most {max(ours):.1f}), caption {theirs:.1f} s: {median(ours) / theirs:.1f}x")
