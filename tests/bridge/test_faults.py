import json
import shutil
import ssl
import subprocess
import sys
import threading
import uuid
from pathlib import Path

import pytest

from bridge.judges import GraphJudge
from bridge.renderers import ComfyRenderer
from bridge.request import Request
from bridge.server.client import Client
from bridge.workflow import Workflow
from comfy_nodes.common.errors import Stopped
from comfy_nodes.common.goal import Goal
from comfy_nodes.common.pictures import open_picture
from comfy_nodes.common.rubric import Rubric
from optimizer.study import runner, slots
from tests.support.fake_comfy import wait_until
from tests.support.fake_nodes import STAND_IN
from tests.support.project import ROOT, all_bytes, stored_trials, text_to_image, write_json, write_space


class OutOfMemoryError(RuntimeError):
    pass


def when(condition, action):
    thread = threading.Thread(target=lambda: (wait_until(condition), action()))
    thread.start()
    return thread


def test_one_iteration_prints_the_report_alone(iterate, comfy):
    (report,) = iterate("an owl", "--seed", 8, "--run-tag", "one", "--analysis-dir", "notes").json_lines
    assert comfy.renders == [{"prompt": "an owl", "negative": "blurry", "seed": 8, "cfg": 7.5, "steps": 1}]
    assert (report["run_tag"], report["fix_suggestions"], report["_prompt_id"]) == (
        "one",
        ["set animal=fox"],
        *comfy.history,
    )
    assert json.loads(Path(report["_report_path"]).read_text())["prompt_used"] == "an owl"
    assert (
        iterate("fox, green, city", "--run-tag", "one", "--analysis-dir", "notes").json_lines[0]["overall_score"] == 1
    )
    assert not list((comfy.folder / "output").glob("*.png"))


def test_the_script_inspects_without_a_server(project, comfy):
    comfy.hang_up()
    script = [
        sys.executable,
        ROOT / "bridge" / "agent_bridge.py",
        "--workflow",
        "flow.json",
        "--inspect",
        "--server",
        comfy.url,
    ]
    found = json.loads(subprocess.check_output(script))
    wiring = {"positive": [["6", "text"]], "negative": [["7", "text"]], "seed": [["3", "seed"]], "image": ["8", 0]}
    assert wiring.items() <= found.items()


def test_unexpanded_variants_are_refused(iterate, comfy):
    assert (iterate("a {fox|owl}").code, comfy.posts) == (2, [])


def test_a_server_that_is_down_is_an_error_and_leaves_no_study(study, comfy, project):
    comfy.hang_up()
    result = study(3)
    assert result.code == 1
    assert not (project / "studies").exists()
    assert f"Cannot reach ComfyUI at {comfy.url}" in result.err


def test_a_restart_in_mid_render_is_survived(study, comfy, project):
    comfy.render_seconds = 0.2
    when(
        lambda: len(comfy.render_posts) == 2,
        lambda: (
            comfy.crash(),
            shutil.rmtree(comfy.folder / "input"),
            (comfy.folder / "input").mkdir(),
            threading.Timer(0.3, comfy.listen).start(),
        ),
    )
    assert study(3).code == 0
    assert len(comfy.renders) == len(stored_trials(project)) == 3


def test_a_server_that_stays_away_ends_the_run_with_its_trial_kept(study, comfy, project, monkeypatch):
    monkeypatch.setattr(runner, "OUTAGE_SECONDS", 0.1)
    comfy.render_seconds = 0.2
    when(lambda: len(comfy.render_posts) == 2, comfy.hang_up)
    assert study(3).code == 1
    comfy.listen()
    assert study(3).code == 0
    assert len(comfy.renders) == len(stored_trials(project)) == 3


def test_a_server_that_answers_but_never_takes_a_render_ends_the_run(study, comfy, monkeypatch):
    monkeypatch.setattr(slots, "MAX_OUTAGES_IN_A_ROW", 2)
    comfy.tamper = lambda _, route: (
        route == "/prompt" and len(comfy.posts) == 3 and (500, b"Server got itself in trouble")
    )
    result = study(3)
    assert result.code == 1
    assert "HTTP 500 and no JSON" in result.err


def test_a_missing_pack_names_both_remedies_and_local_judging_needs_none(study, comfy, project):
    for name in ("QwenVLImageJudge", "CalibratorPromptReceptor", "CalibratorQuestions"):
        del comfy.classes[name]
    assert "custom_nodes folder and restart it, or set `judge: {where: local}`" in study(3).err
    write_space(project, judge={"model": "tests/stand-in", "where": "local"})
    assert study(3, "--json").json_lines[-1]["best"]["score"] == 1
    assert len(comfy.renders) == 3


def test_a_missing_checkpoint_lists_the_servers(study, comfy, project):
    write_space(project, workflow=None)
    result = study(1, "--checkpoint", "absent.ckpt")
    assert "shipped SDXL" in result.err
    assert "is absent.ckpt; the server has tiny.safetensors, sd_xl_base_1.0.safetensors" in result.err
    assert study(1, "--checkpoint", "tiny.safetensors").code == 0


def test_a_200_with_node_errors_is_a_refusal(iterate, comfy):
    errors = {"calib_judge": {"errors": [{"message": "Bad", "details": "input"}]}}
    comfy.tamper = lambda _, route: route == "/prompt" and (200, {"prompt_id": "x", "node_errors": errors})
    assert "QwenVLImageJudge (node calib_judge): Bad: input" in iterate("fox").err


def test_running_out_of_memory_once_costs_no_trial(study, comfy, project):
    comfy.failures = [OutOfMemoryError()]
    assert "ran out of memory in KSampler (node 3). Close other programs" in study(2).err
    failed, *rest = stored_trials(project)
    assert (failed.value, failed.params, len(rest)) == (None, rest[0].params, 2)


def test_a_node_that_always_fails_stops_the_study_early(study, comfy, project):
    comfy.failures = [ValueError("mat1 and mat2")] * 40
    result = study(40)
    assert (result.code, [trial.value for trial in stored_trials(project)]) == (1, [None] * 3)
    assert "Error: KSampler (node 3) failed with ValueError: mat1 and mat2" in result.err


def test_someone_elses_interrupt_is_tried_again(iterate, comfy):
    comfy.render_seconds = 0.3
    when(lambda: comfy.running, lambda: Client(comfy.url).post("/interrupt", {}))
    result = iterate("fox")
    assert result.code == 0
    assert "interrupted in ComfyUI" in result.err


def test_empty_outputs_are_never_a_report(iterate, comfy):
    comfy.empty_outputs = 2
    result = iterate("fox")
    assert result.code == 1
    assert result.out == ""
    assert len(comfy.renders) == 1
    assert "empty outputs" in result.err


@pytest.mark.parametrize("seconds", [0, 0.6])
def test_a_lost_reply_never_queues_twice(iterate, comfy, seconds):
    comfy.lose_replies, comfy.render_seconds = 1, seconds
    assert (iterate("fox").code, len(comfy.posts)) == (0, 1)


def test_waiting_behind_other_work_is_no_timeout_but_a_stuck_render_is(iterate, comfy):
    comfy.render_seconds = 60
    Client(comfy.url).queue_prompt({"prompt": text_to_image()})
    threading.Timer(2, setattr, (comfy, "render_seconds", 0)).start()
    assert iterate("fox", "--render-timeout", 1).code == 0
    comfy.render_seconds = 60
    assert "raise --render-timeout" in iterate("owl", "--render-timeout", 0.1).err
    wait_until(lambda: not comfy.running, 10)


def test_a_proxys_error_page_is_waited_out_and_never_shown(iterate, comfy):
    pages = [(502, "<html>Bad gateway</html>"), (200, "<html>One moment</html>")]
    comfy.tamper = lambda _, route: route.startswith("/history") and pages and pages.pop()
    assert iterate("fox").code == 0
    comfy.tamper = lambda *_: (404, "<html>Not here</html>")
    error = iterate("fox").err
    assert "HTTP 404 and an HTML page" in error
    assert "<html>" not in error


@pytest.mark.parametrize("others_first", [True, False])
def test_a_stop_cancels_only_our_own_prompt(comfy, project, others_first):
    comfy.render_seconds, client = 60, Client(comfy.url)
    goal = Goal([open_picture(project / "look.png")], Rubric.parse(""))
    renderer = ComfyRenderer(client, Workflow.load(project / "flow.json", dict), goal, GraphJudge(STAND_IN, client))
    theirs = client.queue_prompt({"prompt": text_to_image()}) if others_first else None
    wait = renderer.start(Request("fox"), str(uuid.uuid4())).wait
    theirs = theirs or client.queue_prompt({"prompt": text_to_image()})
    wait_until(lambda: comfy.running)
    client.waiting.stop.set()
    with pytest.raises(Stopped):
        wait()
    wait_until(lambda: [item[1] for item in comfy.running] == [theirs["prompt_id"]] and not comfy.pending, 10)


def test_credentials_are_sent_and_never_shown_or_stored(command, study, comfy, project, monkeypatch):
    comfy.prefix = "/comfy"
    comfy.tamper = lambda handler, _: handler.headers["X-Key"] != "s3cret" and (401, "<html>Who?</html>")
    assert "Set COMFYUI_AUTH" in study(1).err
    monkeypatch.setenv("COMFYUI_AUTH", "X-Key: s3cret")
    result = command(
        "optimize",
        "--space",
        "zoo.yaml",
        "--trials",
        1,
        "--server",
        comfy.url.replace("//", "//me:s3cret@") + "/?t=s3cret",
    )
    stored = all_bytes(project / "studies")
    assert result.code == 0
    assert "s3cret" not in result.out + result.err
    assert b"s3cret" not in stored


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_is_verified(iterate, comfy, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    comfy.hang_up()
    comfy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    comfy.tls.load_cert_chain("cert.pem", "key.pem")
    comfy.listen()
    assert "untrusted certificate" in iterate("fox").err
    monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
    assert iterate("fox").code == 0


def test_the_reference_may_come_from_the_workflow_and_its_absence_costs_no_render(study, comfy, project):
    write_space(project, reference=None)
    result = study(1)
    assert result.code == 2
    assert "Give one with --reference" in result.err
    assert comfy.posts == []
    write_json(
        project / "flow.json", text_to_image() | {"1": {"class_type": "LoadImage", "inputs": {"image": "mine.png"}}}
    )
    shutil.copy("look.png", comfy.folder / "input" / "mine.png")
    assert study(1, "--json").json_lines[0]["score"] == 1


def test_a_second_reference_is_refused_and_not_dropped(iterate, comfy):
    assert "--reference is given 2 times" in iterate("fox", "--reference", "other.png").err
    assert comfy.posts == []
