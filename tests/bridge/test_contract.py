"""What we rely on in ComfyUI. These run on the fake, or on the real server that COMFYUI_URL names."""

import json
import os
import uuid

import pytest

from bridge.judges import GraphJudge
from bridge.renderers import ComfyRenderer
from bridge.request import Request
from bridge.server.client import Client
from bridge.server.faults import failure
from bridge.server.stamps import FileWatch
from bridge.sketch import draw
from bridge.workflow import Workflow
from comfy_nodes.common.errors import RenderError, SetupError
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.measurement import Questions
from comfy_nodes.common.pictures import open_picture, png_bytes
from comfy_nodes.judge.judge import assess, identify
from optimizer import SearchSpace
from tests.support.fake_comfy import FakeComfy, wait_until
from tests.support.project import SMOL, stored_trials, text_to_image, write_json

REFERENCE, OTHER = draw("red cat tree grass", 1), draw("blue cat tree grass", 2)
GOAL = Goal([REFERENCE], SearchSpace.load("demo").rubric)

real_only = pytest.mark.skipif(not os.environ.get("COMFYUI_URL"), reason="on the fake, this would test only the fake")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    if url := os.environ.get("COMFYUI_URL"):
        yield Client(url)
        return
    with FakeComfy(tmp_path_factory.mktemp("comfy"), render_seconds=0.3, draw=draw) as server:
        yield Client(server.url)


@pytest.fixture
def graph(client):
    checkpoints = client.definitions.inputs("CheckpointLoaderSimple")["ckpt_name"].choices
    return text_to_image(os.environ.get("COMFYUI_CHECKPOINT", checkpoints[0]))


@pytest.fixture
def judge(client):
    return GraphJudge(SMOL, client)


@pytest.fixture
def renderer(client, graph, judge, tmp_path):
    workflow = Workflow.load(write_json(tmp_path / "flow.json", graph), client.object_info)
    return ComfyRenderer(client, workflow, GOAL, judge)


def finished(client, prompt_id):
    return wait_until(lambda: client.get(f"/history/{prompt_id}").get(prompt_id), 300)


def test_a_prompt_becomes_a_picture_and_a_report_and_only_the_judge_runs_again(renderer, client):
    request = Request("red cat", "dull", 2**64 - 1, {"KSampler.cfg": 4}, "first")
    renderer.check([request])
    first, second = (renderer.start(request, str(uuid.uuid4())).wait() for _ in range(2))
    assert (first.report.run_tag, first.report.prompt_used, len(first.report.axes)) == ("first", "red cat", 5)
    assert first.report == second.report
    assert first.pictures == second.pictures  # Without metadata, which names the run.
    entry = finished(client, second.prompt_id)
    cached = dict(entry["status"]["messages"])["execution_cached"]["nodes"]
    assert "3" in cached
    assert "calib_judge" not in cached
    assert "9" not in entry["outputs"]


def test_a_picture_that_is_there_already_is_not_written_again(client):
    def stamp(name):
        return client._send("GET", "/view", params={"filename": name, "type": "input"}).headers.get("etag")

    name = client.upload(GOAL.reference_png, "input")
    before = stamp(name)
    assert (client.upload(GOAL.reference_png, "input"), stamp(name)) == (name, before)


def test_the_reference_is_read_without_a_sampler(judge):
    reading = assess(judge, GOAL, [REFERENCE])
    assert (reading.overall_score, reading.axes["color"].diff) == (1, "both red")


@real_only
def test_unloading_every_model_changes_no_score(judge, client):
    def score_afresh(shade):
        picture = OTHER.copy()
        picture.putpixel((0, 0), (shade, 0, 0))  # Or the judge would answer from memory.
        return assess(judge, GOAL, [picture])

    before = score_afresh(0)
    client.post("/free", {"unload_models": True, "free_memory": True})
    assert score_afresh(1).overall_score == pytest.approx(before.overall_score, abs=0.01)
    assert before.fix_suggestions[0] == "set color=red"


def test_an_interrupt_stops_the_judge(judge, client):
    identify(judge)
    nodes = judge.graph(client.keep(png_bytes(OTHER)), Questions(claims=[f"{uuid.uuid4()}?" for _ in range(3000)]))
    prompt_id = client.queue_prompt({"prompt": nodes})["prompt_id"]
    busy = iter(range(200))  # A second or more into the judge's work, which would take minutes.
    wait_until(lambda: client.get("/queue")["queue_running"] and next(busy, None) is None)
    client.post("/interrupt", {"prompt_id": prompt_id})
    assert "interrupted in ComfyUI, at CalibratorQuestions" in str(failure(finished(client, prompt_id), nodes))
    assert assess(judge, GOAL, [OTHER]).axes["subject"].diff == "both cat"


def test_a_finished_prompt_id_is_collected_not_queued_again(renderer, client):
    request, prompt_id = Request("green fish", run_tag="once"), str(uuid.uuid4())
    renderer.start(request, prompt_id)
    entry = finished(client, prompt_id)
    assert renderer.start(request, prompt_id, resumed=True).wait().report.prompt_used == "green fish"
    assert finished(client, prompt_id)["status"] == entry["status"]


@real_only
def test_a_repeated_graph_repeats_its_old_output(client, graph):
    first, second = (
        finished(client, client.queue_prompt({"prompt": graph, "client_id": "c"})["prompt_id"]) for _ in range(2)
    )
    assert first["outputs"] == second["outputs"] != {}
    assert client.get(f"/history/{uuid.uuid4()}") == {}


@real_only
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
    for attempt in (
        lambda request: renderer.check([request]),
        lambda request: renderer.start(request, str(uuid.uuid4())),
    ):
        with pytest.raises(SetupError, match=message):
            attempt(Request("cat"))


def test_a_node_exception_is_named(client):
    with pytest.raises(RenderError, match=r"CalibratorQuestions.*outside ComfyUI's folders"):
        identify(GraphJudge("../../elsewhere", client))


def test_the_server_tells_the_state_of_a_graphs_model_and_input_picture(client, graph):
    name = client.keep(png_bytes(OTHER))
    stamps = FileWatch(client, [graph | {"1": {"class_type": "LoadImage", "inputs": {"image": name}}}]).stamps()
    checkpoint = f"checkpoints/{graph['4']['inputs']['ckpt_name']}"
    assert stamps.keys() == {checkpoint, f"input/{name}"}
    assert int(stamps[checkpoint].content) > 0 < stamps[checkpoint].modified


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
    carried = Workflow.load(best, client.object_info).graph
    assert carried == json.loads(best.with_name("best_workflow.json").read_text())
    (file,) = finished(client, client.queue_prompt({"prompt": carried})["prompt_id"])["outputs"]["9"]["images"]
    assert open_picture(client.download(**file)) == open_picture(best)
