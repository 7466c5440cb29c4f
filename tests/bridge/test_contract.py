"""What we rely on in ComfyUI. These run on the fake, or on the real server that COMFYUI_URL names."""

import json
import os
import uuid

import pytest

import bridge
from bridge.server.faults import failure
from bridge.sketch import draw
from bridge.workflow.widgets import declared_inputs
from optimizer import SearchSpace
from tests.support.fake_comfy import FakeComfy, wait_until
from tests.support.project import SMOL, stored_trials, text_to_image, write_json

REFERENCE, OTHER = draw("red cat tree grass", 1), bridge.png_bytes(draw("blue cat tree grass", 2))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    if url := os.environ.get("COMFYUI_URL"):
        yield bridge.Client(url)
        return
    with FakeComfy(tmp_path_factory.mktemp("comfy"), render_seconds=0.3, draw=draw) as server:
        yield bridge.Client(server.url)


@pytest.fixture
def graph(client):
    ((_, _, options),) = declared_inputs(client.object_info()["CheckpointLoaderSimple"])
    return text_to_image(os.environ.get("COMFYUI_CHECKPOINT", options["options"][0]))


@pytest.fixture
def renderer(client, graph, tmp_path):
    workflow = bridge.Workflow.load(write_json(tmp_path / "flow.json", graph), client.object_info)
    return bridge.ComfyRenderer(client, workflow, bridge.Brief(REFERENCE, SearchSpace.load("demo").rubric, SMOL))


def finished(client, prompt_id):
    return wait_until(lambda: client.get(f"/history/{prompt_id}").get(prompt_id), 300)


def test_a_prompt_becomes_a_picture_and_a_report_and_only_the_judge_runs_again(renderer, client):
    request = bridge.Request("red cat", "dull", 2**64 - 1, {"KSampler.cfg": 4}, "first")
    renderer.check(request)
    first, second = (renderer.start(request, str(uuid.uuid4())).wait() for _ in range(2))
    assert (first.report.run_tag, first.report.prompt_used, len(first.report.axes)) == ("first", "red cat", 4)
    assert first.report == second.report
    assert bridge.open_picture(first.picture) == bridge.open_picture(second.picture)
    entry = finished(client, second.prompt_id)
    cached = dict(entry["status"]["messages"])["execution_cached"]["nodes"]
    assert ("3" in cached, "calib_judge" in cached, "9" in entry["outputs"]) == (True, False, False)


def test_the_reference_is_read_without_a_sampler(renderer):
    reading = renderer.score(None)
    assert (reading.overall_score, reading.axes["color"].diff) == (1, "both red")


def test_unloading_every_model_changes_no_score(renderer, client):
    before = renderer.score(OTHER)
    client.post("/free", {"unload_models": True, "free_memory": True})
    assert renderer.score(OTHER) == before
    assert before.fix_suggestions[0] == "set color=red"


def test_an_interrupt_stops_the_judge(renderer, client):
    renderer.score(None)
    many = SearchSpace.from_dict({"knobs": {"thing": [f"{uuid.uuid4()}" for _ in range(3000)]}}).rubric
    name = client.keep(OTHER)
    nodes = renderer.workflow.judge_nodes(name, {"model": SMOL, "axes": many.model_dump_json()}, name)
    prompt_id = client.queue_prompt({"prompt": nodes})["prompt_id"]
    busy = iter(range(200))  # A second or more into the judge's work, which would take minutes.
    wait_until(lambda: client.get("/queue")["queue_running"] and next(busy, None) is None)
    client.post("/interrupt", {"prompt_id": prompt_id})
    assert "interrupted in ComfyUI, at QwenVLImageJudge" in str(failure(finished(client, prompt_id), nodes))
    assert renderer.score(OTHER).axes["subject"].diff == "both cat"


def test_a_finished_ticket_is_collected_not_queued_again(renderer, client):
    request, ticket = bridge.Request("green fish", run_tag="once"), str(uuid.uuid4())
    renderer.start(request, ticket)
    entry = finished(client, ticket)
    assert renderer.start(request, ticket, resumed=True).wait().report.prompt_used == "green fish"
    assert finished(client, ticket)["status"] == entry["status"]


def test_a_repeated_graph_repeats_its_old_output(client, graph):
    first, second = (
        finished(client, client.queue_prompt({"prompt": graph, "client_id": "c"})["prompt_id"]) for _ in range(2)
    )
    assert first["outputs"] == second["outputs"] != {}
    assert client.get(f"/history/{uuid.uuid4()}") == {}


def test_one_valid_output_is_enough_for_a_200(client, graph):
    graph["a"] = {"class_type": "LoadImage", "inputs": {"image": "absent.png"}}
    graph["b"] = {"class_type": "PreviewImage", "inputs": {"images": ["a", 0]}}
    reply = client.queue_prompt({"prompt": graph})
    assert reply["node_errors"]["a"]["errors"][0]["type"] == "custom_validation_failed"
    assert "b" not in finished(client, reply["prompt_id"])["outputs"]


@pytest.mark.parametrize(
    ("node", "change", "message"),
    [
        (
            "4",
            {"inputs": {"ckpt_name": "absent.safetensors"}},
            r"CheckpointLoaderSimple \(node 4\).*absent\.safetensors",
        ),
        ("8", {"class_type": "FancyDecode"}, "lacks the node FancyDecode"),
    ],
)
def test_what_is_missing_is_named_by_the_check_and_by_the_refusal(renderer, node, change, message):
    renderer.workflow.graph[node] |= change
    for attempt in (renderer.check, lambda request: renderer.start(request, str(uuid.uuid4()))):
        with pytest.raises(bridge.SetupError, match=message):
            attempt(bridge.Request("cat"))


def test_a_node_exception_is_named(renderer):
    renderer.brief.model = "../../elsewhere"
    with pytest.raises(bridge.RenderError, match=r"QwenVLImageJudge.*outside ComfyUI's folders"):
        renderer.score(None)


def test_a_study_runs_and_its_best_workflow_draws_the_same_picture(command, client, graph, tmp_path):
    write_json(tmp_path / "workflow_api.json", graph)
    REFERENCE.save("look.png")
    (tmp_path / "zoo.yaml").write_text(f"judge: {{model: {SMOL}}}\nknobs:\n  color: [red, blue, green]")
    result = command(
        "optimize", "--space", "zoo.yaml", "--reference", "look.png", "--server", client.name, "--trials", 2
    )
    assert result.code == 0, result.err
    assert stored_trials(tmp_path)[0].params == {"color": "red"}
    best = tmp_path / "studies" / "zoo" / "best.png"
    carried = bridge.Workflow.load(best, client.object_info).graph
    assert carried == json.loads(best.with_name("best_workflow.json").read_text())
    (file,) = finished(client, client.queue_prompt({"prompt": carried})["prompt_id"])["outputs"]["9"]["images"]
    assert bridge.open_picture(client.download(**file)) == bridge.open_picture(best)
