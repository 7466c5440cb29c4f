import random
from dataclasses import replace
from statistics import fmean, median

import numpy as np
import optuna
import pytest

from benchmarks.worlds import World, renders_to
from comfy_nodes.common.report import Report
from optimizer import CalibratorSampler, SearchSpace, optimize
from optimizer.search import Search, TrialRecord, confirm, distributions
from optimizer.search.evidence import Evidence
from optimizer.search.posterior import Posterior
from optimizer.search.suggestions import MAX_PHRASES
from optimizer.study.trial_attrs import from_optuna

ANIMALS = ["cat", "fox", "owl", "hare"]


def attrs(study, key):
    return [trial.user_attrs[key] for trial in study.trials]


def report(*suggestions, **scores):
    axes = {name: {"score": score} for name, score in scores.items()}
    return {"overall_score": sum(scores.values()) / len(scores), "axes": axes, "fix_suggestions": list(suggestions)}


def renders(world):
    return median(renders_to(0.85, replace(world, seed=seed).curve(19)) for seed in range(9))


@pytest.mark.parametrize("sampler", ["tpe", "gp", "random", "greedy"])
def test_no_plain_sampler_repeats_and_each_ends_with_the_space(sampler):
    world = World(knobs=2, options=4)
    study = optimize(world.space(), world, 40, sampler=sampler)
    assert len(set(attrs(study, "prompt"))) == len(study.trials) == 16
    assert study.user_attrs["stop_reason"] == "every prompt of the space has been tried"


@pytest.mark.parametrize("sampler", ["guided", "tpe", "random", "greedy"])
def test_a_study_in_pieces_tries_the_same_prompts(sampler):
    world = World(knobs=4, options=5, per_axis=2, advice=0.5)
    for trials in (1, 5, 12, 19):
        pieces = optimize(world.space(), world, trials, 3, "sqlite:///study.db", sampler=sampler)
    assert attrs(pieces, "prompt") == attrs(optimize(world.space(), world, 19, 3, sampler=sampler), "prompt")


def test_knobs_that_spell_the_same_prompt_are_rendered_once():
    space = SearchSpace.from_dict({"knobs": {"a": ["", "x"], "b": ["", "x"]}})
    assert sorted(attrs(optimize(space, lambda _: {"overall_score": 0.5}, sampler="random"), "prompt")) == [
        "",
        "x",
        "x, x",
    ]


def test_every_axis_improves_in_the_same_render():
    assert renders(World()) <= 11


def test_good_suggestions_help_and_bad_ones_hardly_hurt():
    assert renders(World(advice=1)) <= 3
    assert renders(World(advice=0)) <= renders(World()) + 1


def test_a_judge_with_a_narrow_band_serves_as_well():
    assert renders(World(band=(0.55, 0.75))) <= 12


def test_an_overall_score_alone_is_enough():
    space = SearchSpace.from_dict({"knobs": {name: [f"{name} {animal}" for animal in ANIMALS] for name in "abcd"}})
    assert optimize(space, lambda c: {"overall_score": c.prompt.count("owl") / 4}, 15).best_value == 1


def test_warm_starts_come_first_then_greedy_then_tpe_on_the_numbers():
    world = World(knobs=4, options=6, ignored=0)
    knobs = world.space().model_dump()["knobs"] | {"cfg": {"range": [1, 12], "step": 0.5, "input": "3.cfg"}}
    space = SearchSpace.from_dict({"knobs": knobs, "warm_starts": [{"k0": "k0o3"}, {"k0": "k0o3"}, {"k1": "k1o2"}]})
    study = optimize(space, lambda c: world(replace(c, knobs={k: c.knobs[k] for k in space.judged_knobs})), 40)
    assert list(dict.fromkeys(attrs(study, "stage")))[:3] == ["warm start", "greedy", "tpe"]
    assert [study.trials[n].params[knob] for n, knob in enumerate(["k0", "k0", "k1"])] == ["k0o3", "k0o3", "k1o2"]


def test_the_reading_of_the_reference_decides_the_first_trial():
    space = SearchSpace.from_dict({"knobs": {"animal": ANIMALS}})
    reading = {"overall_score": 1, "options": {"animal": {"reference": {"owl": 0.7, "fox": 0.3}}}}
    study = optimize(space, lambda _: report(animal=0.1), 2, reading=reading)
    assert attrs(study, "prompt") == ["owl", "fox"]


@pytest.mark.parametrize("options", [["", "hat"], ["hat", ""], ["hat", "cap", ""]])
def test_the_reading_counts_on_a_short_list_too(options):
    reading = {"overall_score": 1, "options": {"head": {"reference": {"": 0.8, "hat": 0.2}}}}
    study = optimize(SearchSpace.from_dict({"knobs": {"head": options}}), lambda _: report(head=1), 1, reading=reading)
    assert study.best_params == {"head": ""}


def test_a_knob_that_the_judge_cannot_read_is_left_alone_on_a_shared_axis():
    space = SearchSpace.from_dict({"knobs": {"a": ANIMALS, "b": {"axis": "a", "options": ["x", "y", "z"]}}})
    study = optimize(space, lambda _: report(a=0.2) | {"options": {"a": {"score": 0.2}}}, 4)
    assert [len({trial.params[knob] for trial in study.trials}) for knob in "ab"] == [4, 1]


def test_an_axis_without_weight_is_left_alone():
    space = SearchSpace.from_dict({"axes": {"b": {"weight": 0}}, "knobs": {"a": ANIMALS, "b": ["x", "y", "z"]}})
    study = optimize(space, lambda c: report(a=0.2, b=0.1), 4)
    assert len({trial.params["b"] for trial in study.trials}) == 1


def test_emphasis_rescues_a_phrase_that_the_model_ignores():
    space = SearchSpace.from_dict({"knobs": {"animal": {"options": ANIMALS, "emphasis": [1, 1.4]}, "b": ["x", "y"]}})
    study = optimize(
        space, lambda c: report(animal=0.95 if c.prompt.startswith(("(owl:1.3)", "(owl:1.4)")) else 0.2, b=0.9), 8
    )
    assert study.best_trial.user_attrs["score_animal"] == 0.95


def test_node_inputs_that_move_every_axis_are_tuned():
    knobs = {"a": ANIMALS, "b": ["x", "y", "z"], "cfg": {"range": [1, 12], "step": 0.5, "input": "KSampler.cfg"}}
    space = SearchSpace.from_dict(
        {"knobs": knobs | {"sampler": {"options": ["euler", "dpm", "lcm"], "input": "KSampler.sampler_name"}}}
    )

    def evaluate(candidate):
        quality = 1 - abs(candidate.inputs["KSampler.cfg"] - 3) / 15 - 0.15 * (candidate.knobs["sampler"] != "dpm")
        return report(
            a=quality * (1 if "owl" in candidate.prompt else 0.3), b=quality * (1 if "y" in candidate.prompt else 0.3)
        )

    assert optimize(space, evaluate, 19).best_value > 0.95


def test_an_open_knob_keeps_the_phrase_that_helps():
    space = SearchSpace.from_dict({"knobs": {"animal": {"options": ANIMALS, "open": True}, "b": ["x", "y"]}})

    def evaluate(candidate):
        score = (
            0.2
            + 0.5 * ("owl" in candidate.prompt)
            + 0.3 * ("big eyes" in candidate.prompt)
            - 0.15 * ("hat" in candidate.prompt)
        )
        return report("add 'big eyes' to animal", "add 'a hat' to animal", animal=score, b=0.9)

    best = optimize(space, evaluate, 12).best_trial
    assert (best.params["animal"], best.user_attrs["added"]) == ("owl", {"animal": ["big eyes"]})


def test_added_phrases_are_few_short_plain_and_allowed():
    space = SearchSpace.from_dict(
        {"never": ["teen", "young owl"], "knobs": {"a": {"options": ["young"], "open": True}, "b": ANIMALS}}
    )
    bad = ["Teens", "t\u200been", "(x:9)", "<lora:x:1>", "embedding:x", "{a|b}", "__x__", "word " * 9]
    texts = [f"add '{phrase}' to a" for phrase in [*bad, *(f"extra{n}" for n in range(30))]] + [
        "add 'closed' to b",
        "set b=dragon",
    ]
    study = optimize(space, lambda c: report(*texts, a=0.3 + 0.1 * c.prompt.count("extra"), b=0.9), 19)
    words = {word for prompt in attrs(study, "prompt") for word in prompt.split(", ")}
    assert words - {"young", *ANIMALS} == {f"extra{n}" for n in range(MAX_PHRASES)}
    assert "young, owl" not in attrs(study, "prompt")


def test_finalists_meet_fresh_seeds_and_the_lucky_one_is_found_out():
    space = SearchSpace.from_dict({"seed": 1, "knobs": {"animal": [f"a{n}" for n in range(16)]}})

    def evaluate(candidate):
        return {"overall_score": {"a3": 0.95 if candidate.seed == 1 else 0.4, "a5": 0.9}.get(candidate.prompt, 0.2)}

    study = optimize(space, evaluate, 20)
    assert [(t.user_attrs["prompt"], t.user_attrs["seed"]) for t in study.trials[16:]] == [
        ("a3", 2),
        ("a5", 2),
        ("a3", 3),
        ("a5", 3),
    ]
    reliable = confirm.most_reliable([from_optuna(trial, space) for trial in study.trials])
    assert (study.best_params["animal"], reliable.best.candidate.prompt, reliable.mean, reliable.n) == (
        "a3",
        "a5",
        0.9,
        3,
    )


@pytest.mark.parametrize(
    ("limits", "count", "reason"),
    [
        ({"trials": 10}, 10, "all 10 trials are done"),
        ({"trials": 10, "target": 0.5}, 1, "the target of 0.5 was reached"),
        ({"trials": 40, "target": 0.5}, 3, "the target of 0.5 was reached"),
        ({"trials": 10, "patience": 3}, 4, "3 trials in a row brought no gain"),
        ({"trials": 10, "timeout": 1e-9}, 0, "the time limit of 1e-09 s was reached"),
    ],
)
def test_a_study_says_why_it_stopped(limits, count, reason):
    study = optimize(World().space(), lambda _: {"overall_score": 0.6}, **limits)
    assert (len(study.trials), study.user_attrs["stop_reason"]) == (count, reason)


def test_it_is_an_optuna_sampler_that_minds_running_trials():
    space = World().space()
    study = optuna.create_study(direction="maximize", sampler=CalibratorSampler(space))
    study.tell(study.ask(distributions(space)), 0.3)
    running = [study.ask(distributions(space)) for _ in range(4)]
    assert [trial.user_attrs["prompt"] for trial in running] == [
        space.candidate(trial.params).prompt for trial in running
    ]
    assert len({trial.user_attrs["prompt"] for trial in running}) == 4


def test_a_long_study_in_pieces_tries_the_same_prompts():
    world = World(knobs=4, options=8)
    space, trials = world.space(), []
    sampler = Search(space, strategy="tpe")
    for number in range(305):
        proposal = sampler.propose(trials)
        trials.append(TrialRecord(proposal.candidate, proposal.stage, number, Report.parse(world(proposal.candidate))))
    assert Search(space, strategy="tpe").propose(trials) == sampler.propose(trials)


def test_tpe_learns_from_the_scores_where_random_cannot():
    space = SearchSpace.from_dict({"template": "x {n}", "knobs": {"n": {"range": [0, 1000], "step": 1}}})

    def late_scores(sampler):
        study = optimize(space, lambda c: {"overall_score": 1 - abs(c.knobs["n"] - 800) / 800}, 19, sampler=sampler)
        return median(trial.value for trial in study.trials[12:])

    assert late_scores("tpe") > 0.85 > late_scores("random")


@pytest.mark.parametrize("sampler", ["guided", "tpe", "random", "greedy"])
def test_after_a_change_of_seed_the_winner_is_tried_again_and_meets_the_target_anew(sampler):
    def evaluate(candidate):
        return report(animal=0.9 if candidate.prompt == {1: "owl", 2: "fox"}[candidate.seed] else 0.2)

    def run(seed):
        space = SearchSpace.from_dict({"seed": seed, "knobs": {"animal": ANIMALS}})
        return optimize(space, evaluate, 8, storage="sqlite:///study.db", sampler=sampler, target=0.85)

    earlier = len(run(1).trials)
    later = attrs(run(2), "prompt")[earlier:]
    assert (later[:1], later[-1:]) == (["owl"], ["fox"])


def test_an_axis_without_knobs_breaks_the_ties_that_the_others_leave():
    def renders_needed(seed):
        rng, knobs = random.Random(seed), {f"k{k}": [f"k{k}o{o}" for o in range(6)] for k in range(4)}
        tied = {knob: rng.sample(options, 3) for knob, options in knobs.items()}

        def evaluate(candidate):
            own = {knob: 0.9 if option in tied[knob] else 0.2 for knob, option in candidate.knobs.items()}
            return report(**own, whole=fmean(option == tied[knob][0] for knob, option in candidate.knobs.items()))

        return len(optimize(SearchSpace.from_dict({"knobs": knobs}), evaluate, 19, seed, target=0.92 - 1e-9).trials)

    assert median(map(renders_needed, range(21))) <= 9


def test_once_the_words_are_settled_no_render_goes_to_a_worse_prompt():
    space = SearchSpace.from_dict({"knobs": {"a": ANIMALS, "b": ["x", "y", "z"]}})
    study = optimize(space, lambda c: report(a=0.1 + 0.85 * ("owl" in c.prompt), b=0.1 + 0.85 * ("y" in c.prompt)), 19)
    assert set(attrs(study, "prompt")[5:]) == {"owl, y"}
    assert len(set(attrs(study, "seed")[5:])) == 19 - 5


@pytest.mark.parametrize(("score", "next_one"), [(0.65, "fox cub"), (0.05, "owl")])
def test_a_render_informs_the_options_that_are_like_it(score, next_one):
    space = SearchSpace.from_dict({"knobs": {"animal": ["fox", "fox cub", "owl"]}, "warm_starts": [{"animal": "fox"}]})
    reading = {"overall_score": 1, "options": {"animal": {"alike": [["fox", "fox cub", 0.8]]}}}
    for seed in range(5):
        assert attrs(optimize(space, lambda _: report(animal=score), 2, seed, reading=reading), "prompt")[1] == next_one


@pytest.mark.parametrize("power", [1, 2])
def test_the_search_predicts_the_judges_own_overall_score(power):
    space = SearchSpace.from_dict({"knobs": {"a": ANIMALS, "b": ["x", "y"]}})
    told = report(a=1, b=0.2) | {"overall_score": 1 - (0.8**power / 2) ** (1 / power)}
    trials = [TrialRecord(space.candidate({"a": "cat", "b": "x"}), "", 0, Report.parse(told))]
    posterior = Posterior(Evidence(space, None).table(trials), np.random.default_rng(0))
    assert posterior.best_so_far() == pytest.approx(told["overall_score"])


def test_where_seeds_change_nothing_a_middling_match_tries_other_options_instead():
    space = SearchSpace.from_dict({"knobs": {"a": ANIMALS, "b": ["x", "y", "z"]}})
    study = optimize(space, lambda c: report(a=0.1 + 0.75 * ("owl" in c.prompt), b=0.1 + 0.75 * ("y" in c.prompt)), 9)
    assert attrs(study, "stage").count("seed") == 1
