"""The judge node's box, in the real editor."""

import json
import threading

import pytest
from playwright.sync_api import expect

from comfy_nodes.nodes.receptor import CalibratorPromptReceptor
from tests.support.editor_page import NODES_2, PATIENCE_MS
from tests.support.fake_comfy import wait_until
from tests.support.fake_nodes import STAND_IN
from tests.support.project import ROOT, text_to_image
from tests.support.stand_ins import paint

SAMPLER, POSITIVE, JUDGE = 3, 6, 11
FOX, OWL = "subject=fox;", "subject=owl;"
EMPTY = "Run the workflow to score its picture against the reference."
HOSTILE = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
_DRAFTS = """async () => {
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const database = await done(indexedDB.open("comfy-workflow-drafts"));
    const read = (name) => done(database.transaction(name).objectStore(name).getAll());
    const all = [...database.objectStoreNames].map(read);
    database.close();
    return JSON.stringify(await Promise.all(all));
}"""
in_both_renderers = pytest.mark.parametrize("nodes_2", [False, True], ids=["canvas", "nodes 2.0"])


class Bench:
    """A workflow with a judge, in the tab "flow". Its reference is a fox."""

    def __init__(self, editor, comfy):
        self.editor, self.page, self.comfy = editor, editor.page, comfy
        self.box = editor.page.locator(".calibrator-judge:visible")
        self.score, self.prompt, self.notice = (self.box.locator(f".cj-{p}") for p in ("score", "prompt", "notice"))

    def open(self, nodes_2=False):
        paint(FOX).save(self.comfy.folder / "input" / "fox.png")
        self.editor.settings[NODES_2] = nodes_2
        self.editor.open()
        self.add_tab("flow")

    def add_tab(self, name):
        inputs = {"reference_image": ["10", 0], "generated_image": ["8", 0], "model": STAND_IN, "axes": "subject"}
        graph = text_to_image() | {
            "10": {"class_type": "LoadImage", "inputs": {"image": "fox.png"}},
            "11": {"class_type": "QwenVLImageJudge", "inputs": inputs},
        }
        self.editor.load(graph, name)
        self.page.wait_for_function("name => app.extensionManager.workflow.activeWorkflow.filename == name", arg=name)
        self.page.evaluate("id => app.canvas.centerOnNode(app.graph.getNodeById(id))", JUDGE)
        self.editor.set_widget(SAMPLER, "control_after_generate", "fixed")
        expect(self.box).to_have_text(EMPTY)

    def run(self, prompt):
        self.editor.set_widget(POSITIVE, "text", prompt)
        self.editor.command("Comfy.QueuePrompt")

    def run_held(self, prompt):
        """The render lasts until the returned function is called."""
        released = threading.Event()
        self.comfy.draw = lambda text, seed: released.wait(120) and paint(text)
        self.run(prompt)
        expect(self.notice).to_contain_text("under way")
        return released.set

    def leave(self, prompt):
        """Leave the page, once the editor has saved its draft with that prompt."""
        wait_until(lambda: prompt in self.page.evaluate(_DRAFTS), PATIENCE_MS / 1000)
        self.page.goto("about:blank")

    def expect_report(self, prompt, diff):
        expect(self.prompt).to_have_text(prompt)
        expect(self.box.locator(".cj-axis", has_text="subject")).to_contain_text(diff)
        expect(self.notice).to_have_count(0)

    def expect_no_score(self, reason):
        expect(self.notice).to_have_text(reason)
        expect(self.score).to_be_hidden()


@pytest.fixture
def bench(editor, comfy):
    return Bench(editor, comfy)


@in_both_renderers
def test_the_report_outlasts_an_undo_a_tab_switch_and_a_reload(bench, editor, nodes_2):
    bench.open(nodes_2)
    bench.run(FOX)
    bench.expect_report(FOX, "both fox")
    expect(bench.score).to_have_text("1.00")

    editor.set_widget(POSITIVE, "text", OWL)
    expect(bench.notice).to_have_text("Changed since this score: text in CLIPTextEncode.")
    editor.command("Comfy.Undo")
    bench.expect_report(FOX, "both fox")
    bench.run(OWL)
    bench.expect_report(OWL, "ref fox, gen owl")

    bench.add_tab("other")
    editor.switch_to("flow")
    bench.expect_report(OWL, "ref fox, gen owl")
    bench.leave(OWL)
    editor.open()
    bench.expect_report(OWL, "ref fox, gen owl")


@in_both_renderers
def test_a_score_goes_to_the_tab_that_asked_for_it(bench, editor, comfy, nodes_2):
    bench.open(nodes_2)
    release = bench.run_held(OWL)
    bench.add_tab("other")
    bench.page.evaluate("app.api.addEventListener('execution_success', () => window.hasEnded = true)")
    release()
    bench.page.wait_for_function("window.hasEnded")
    editor.switch_to("flow")
    bench.expect_report(OWL, "ref fox, gen owl")
    editor.switch_to("other")
    expect(bench.box).to_have_text(EMPTY)


def test_a_run_that_gives_no_score_says_why_and_hides_the_old_one(bench, editor, comfy):
    bench.open()
    bench.run(FOX)
    bench.expect_report(FOX, "both fox")

    comfy.failures = [RuntimeError(HOSTILE)]
    bench.run("fails")
    bench.expect_no_score(f"The last run failed in KSampler: {HOSTILE}")
    bench.box.get_by_text("The earlier report").press("Enter")
    expect(bench.score).to_be_visible()

    release = bench.run_held("is cancelled")
    bench.page.evaluate("app.api.interrupt(null)")
    release()
    bench.expect_no_score("The last run was cancelled.")

    editor.set_widget(JUDGE, "report_dir", "~/reports")
    bench.run("still saves its picture")
    bench.expect_no_score("The last run left the judge out.")
    editor.set_widget(JUDGE, "report_dir", "")

    comfy.tamper = lambda handler, route: (500, "down") if route == "/prompt" else None
    bench.run("is refused")
    bench.expect_no_score("ComfyUI did not accept the last run.")

    comfy.tamper = lambda handler, route: None
    bench.run(OWL)
    bench.expect_report(OWL, "ref fox, gen owl")


def test_a_run_that_ends_unseen_is_asked_after(bench, editor, comfy):
    bench.open()
    release = bench.run_held(OWL)
    bench.leave(OWL)
    release()
    wait_until(lambda: comfy.history)
    editor.open()
    bench.expect_report(OWL, "ref fox, gen owl")

    release = bench.run_held(FOX)
    comfy.hang_up()
    release()
    comfy.crash()
    comfy.listen()
    bench.expect_no_score("The last run was taken off the queue, or lost in a restart.")


def test_only_a_change_that_reaches_the_judge_outdates_its_report(bench, editor):
    bench.open()
    bench.run(FOX)
    bench.expect_report(FOX, "both fox")
    editor.set_widget(9, "filename_prefix", "another")
    editor.set_widget(JUDGE, "run_tag", "another")
    editor.set_widget(SAMPLER, "seed", 6)
    bench.page.evaluate("id => app.graph.getNodeById(id).disconnectInput(0)", JUDGE)
    changes = "seed in KSampler, wiring in QwenVLImageJudge"
    expect(bench.notice).to_have_text(f"Changed since this score: {changes}.")


def test_a_judge_in_a_subgraph_gets_its_report(bench):
    bench.open()
    enter_a_subgraph = """id => {
        const { subgraph } = app.graph.convertToSubgraph(new Set([app.graph.getNodeById(id)]));
        app.canvas.setGraph(subgraph);
        app.canvas.centerOnNode(subgraph.nodes[0]);
    }"""
    bench.page.evaluate(enter_a_subgraph, JUDGE)
    bench.run(OWL)
    bench.expect_report(OWL, "ref fox, gen owl")
    bench.editor.set_widget(SAMPLER, "seed", 6)
    expect(bench.notice).to_have_text("Changed since this score: seed in KSampler.")


def test_the_report_is_text_and_stays_out_of_the_workflow(bench, editor):
    bench.open()
    prompt = f"subject={HOSTILE};"
    editor.set_widget(POSITIVE, "text", prompt)
    before = editor.export()
    bench.run(prompt)
    bench.expect_report(prompt, "ref fox, gen")
    widths = bench.box.locator("img").evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    )
    assert widths == [24, 24]
    assert bench.page.evaluate("window.ran") is None

    after = editor.export()
    (judge,) = (node for node in after["workflow"]["nodes"] if node["id"] == JUDGE)
    assert judge["widgets_values"] == ["manual", "", STAND_IN, "subject", ""]
    assert judge in before["workflow"]["nodes"]
    assert after["output"] == before["output"]


def test_the_shipped_workflow_names_the_receptors_prompt(bench, editor, comfy):
    paint(FOX).save(comfy.folder / "input" / "reference.png")
    editor.settings[NODES_2] = True
    editor.open(json.loads((ROOT / "search_spaces" / "workflows" / "sdxl.editor.json").read_bytes()))
    editor.set_widget(1, "prompt", OWL)
    editor.set_widget(10, "model", STAND_IN)
    editor.set_widget(10, "axes", "subject")
    editor.command("Comfy.QueuePrompt")
    bench.expect_report(OWL, "ref fox, gen owl")
    editor.set_widget(1, "prompt", FOX)
    expect(bench.notice).to_contain_text("Changed since this score: prompt in")


def test_a_search_for_score_finds_the_judge(editor):
    editor.open({"nodes": [], "links": [], "version": 0.4})
    editor.command("Workspace.SearchBox.Toggle")
    editor.page.get_by_role("dialog").get_by_role("combobox").fill("score")
    expect(editor.page.get_by_role("option").first).to_contain_text("QwenVLImageJudge")


def test_a_new_receptor_keeps_its_seed_where_the_editor_would_randomize_it(editor, monkeypatch):
    inputs = CalibratorPromptReceptor.INPUT_TYPES()
    inputs["required"]["seed"][1]["control_after_generate"] = True  # As an older editor reads "fixed".
    monkeypatch.setattr(CalibratorPromptReceptor, "INPUT_TYPES", lambda: inputs)
    editor.open()
    values = editor.page.evaluate("LiteGraph.createNode('CalibratorPromptReceptor').serialize().widgets_values")
    assert values == ["", "", 0, "fixed", ""]
