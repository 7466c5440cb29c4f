// The sidebar panel. It holds no study of its own: it shows the server's state, so a reload loses nothing.
import { h, patch } from "../study/dom.js";
import { StudyView } from "../study/view.js";
import { activeWorkflow, exportCanvas, replaceDocument } from "./canvas.js";
import { ask, follow } from "./connection.js";
import { iconButton } from "./controls.js";
import { newStudyForm } from "./form.js";
import { knobList } from "./knobs.js";
import { readReferences, upload } from "./references.js";
import { atRest, messageBox, progress, runLog, studyList, wiringQuestion } from "./sections.js";

const NEEDS_THE_CANVAS = ["continue", "add option"];
const MAX_COVERS = 30;
const SHOWN_PROBLEMS = 3;
const AWAY = { text: "ComfyUI does not answer. Your renders are kept, and the panel comes back when it does." };

export class Panel {
  constructor() {
    this.state = { isStarting: true };
    this.covers = new Map();
    this.references = [];
    [this.top, this.above, this.viewHost, this.below] = ["pc-own pc-top", "pc-own", "", "pc-own"].map(box);
    const body = box("pc-panel-body");
    body.append(this.above, this.viewHost, this.below);
    this.root = Object.assign(box("pc-panel"), { tabIndex: -1 });
    this.root.append(this.top, body);
    this.listen();
    this.connect();
  }

  async connect() {
    this.tell(null);
    const text = await follow((state) => this.take(state), () => this.tell(AWAY));
    this.state = { ...this.state, run: null, isStarting: false };
    this.tell({ text, action: "Start it again", onAction: () => this.connect() });
  }

  take(state) {
    const isNews = state.error !== this.state.error || this.message === AWAY;
    this.state = state;
    if (state.spaces) this.spaces = state.spaces;
    if (state.study?.key !== this.viewed) {
      this.view?.destroy();
      this.viewed = state.study?.key;
      this.view = state.study && this.newView(state.study.key);
    }
    this.view?.show(state.study.view);
    this.tell(isNews ? state.error && { text: state.error } : this.message);
  }

  tell(message) {
    this.message = message;
    this.draw();
  }

  draw() {
    const { run, study, studies, question, isStarting } = this.state;
    const isAnother = run?.study && run.study !== study?.key;
    const show = (key) => this.send("show", { study: key });
    const sendAboutStudy = (kind, details) => this.send(kind, { study: study.key, ...details });
    patch(
      this.top,
      h("div.title", {}, (study || question) && iconButton("arrow-left", "All studies", () => show(null)), h("h2", {}, study?.view.name ?? "Calibrate")),
      run && progress(isAnother ? { ...run, activity: `Another study: ${run.activity.toLowerCase()}` } : run, () => this.send("stop")),
      !run && study && atRest(study.stop_reason, () => sendAboutStudy("continue")),
      isStarting && progress({ activity: "Starting" }),
      this.message && messageBox(this.message, () => this.tell(null)),
    );
    patch(
      this.above,
      question && wiringQuestion(question, (choices) => this.send("answer", { choices })),
      run?.reference && !study && h("img.preview", { src: run.reference, alt: "The reference" }),
      newStudyForm({
        references: this.references,
        spaces: this.spaces ?? [],
        isHidden: Boolean(study || run || question),
        isSending: this.isSending,
        onFiles: (files) => this.useReferences(files),
        onStart: (request) => this.start(request),
      }),
      study && knobList(study, sendAboutStudy),
    );
    const isListed = studies?.length > 0 && !question && !run?.reference;
    patch(this.below, isListed && studyList(studies, (listed) => this.coverOf(listed), show), (study || run || this.state.notes?.length > 0) && runLog(this.state));
  }

  newView(study) {
    return new StudyView(this.viewHost, {
      pictureUrl: async (id, size) => (await ask("picture", { study, id, size })).url,
      actions: {
        apply: (trial) => this.attempt(() => this.apply(study, trial)),
        pick: (trial) => this.send("pick", { study, trial }),
        prefer: (winner, loser) => this.send("prefer", { study, winner, loser }),
      },
    });
  }

  coverOf(study) {
    const id = `${study.key} ${study.score}`;
    if (!this.covers.has(id) && this.state.studies.indexOf(study) < MAX_COVERS) {
      this.covers.set(id, null);
      const keep = ({ url }) => (this.covers.set(id, url), this.draw());
      ask("picture", { study: study.key, id: null, size: "small" }).then(keep, () => this.covers.delete(id));
    }
    return this.covers.get(id);
  }

  async apply(study, trial) {
    const [workflow, canvas] = [activeWorkflow(), await exportCanvas()];
    const { document } = await ask("apply", { study, trial, canvas });
    await replaceDocument(workflow, document, canvas.document);
    const onAction = () => this.attempt(() => replaceDocument(workflow, canvas.document, document));
    this.tell({ text: `Trial ${trial} is on the canvas, with its seed fixed.`, action: "Undo", onAction, isGood: true });
  }

  async useReferences([...files]) {
    if (!files.length) return;
    await this.attempt(async () => {
      if (this.state.run) throw new Error("A study is running. Stop it, or wait for it, to begin another.");
      const { references, problems } = await readReferences(files);
      if (references.length) {
        for (const { url } of this.references) URL.revokeObjectURL(url);
        this.references = references;
        if (this.state.study || this.state.question) await ask("show", { study: null });
        this.draw();
        this.above.querySelector(".pc-main").focus();
      }
      raiseAny(problems);
    });
  }

  async start(request) {
    this.isSending = true;
    await this.attempt(async () => {
      const { references, problems } = await upload(this.references);
      if (!request.each || !references.length) raiseAny(problems);
      await ask("start", { ...request, references, canvas: await exportCanvas() });
      raiseAny(problems);
    });
    this.isSending = false;
    this.draw();
  }

  send(kind, details = {}) {
    return this.attempt(async () => {
      const canvas = NEEDS_THE_CANVAS.includes(kind) ? { canvas: await exportCanvas() } : {};
      await ask(kind, { ...details, ...canvas });
    });
  }

  /** Resolves to whether it worked. */
  async attempt(work) {
    this.tell(null);
    try {
      await work();
      return true;
    } catch (error) {
      this.tell({ text: error.message });
      return false;
    }
  }

  listen() {
    const { root } = this;
    // ComfyUI would open the picture as a workflow, or put it on the canvas.
    const takeFiles = (event, files) => {
      if (!files.length) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      this.useReferences(files);
    };
    root.addEventListener("dragover", (event) => (event.preventDefault(), root.classList.add("pc-dragging")));
    root.addEventListener("dragleave", () => root.classList.remove("pc-dragging"));
    root.addEventListener("drop", (event) => (root.classList.remove("pc-dragging"), takeFiles(event, event.dataTransfer.files)));
    window.addEventListener("paste", (event) => root.matches(":hover, :focus-within") && takeFiles(event, event.clipboardData.files), true);
    // Plain keys are shortcuts in ComfyUI: Delete, for one, removes the selected nodes.
    root.addEventListener("keydown", (event) => event.ctrlKey || event.metaKey || event.stopPropagation());
  }
}

function raiseAny(problems) {
  const more = problems.length > SHOWN_PROBLEMS ? ` And ${problems.length - SHOWN_PROBLEMS} more.` : "";
  if (problems.length) throw new Error(problems.slice(0, SHOWN_PROBLEMS).join(" ") + more);
}

function box(className) {
  return Object.assign(document.createElement("div"), { className });
}
