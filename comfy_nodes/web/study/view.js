// A study on a page: the one view that the panel and report.html share. It shows what `study_view` in
// optimizer/results/view.py gives, and needs view.css.

import { adviceSection, effectsSection } from "./analysis.js";
import { heatSection, progressSection } from "./charts.js";
import { dialogContent } from "./dialog.js";
import { h, patch } from "./dom.js";
import { PictureLoader } from "./pictures.js";
import { referencesSection } from "./references.js";
import { BY_SCORE, Study } from "./study.js";
import { latestSection, trialsSection } from "./trials.js";
import { failureSection, reliableSection, reusableSection, winnerSection } from "./winner.js";

const FIRST_STATE = { order: BY_SCORE, showsAll: false, opened: null, compared: null };
const [NARROWEST, WIDEST] = [2 / 3, 2];
const ARROWS = { ArrowLeft: -1, ArrowRight: 1 };

export class StudyView {
  #root = document.createElement("div");
  #state = FIRST_STATE;
  #study;
  #actions;
  #loader;

  /**
   * @param host The element to show the study in.
   * @param pictureUrl `(id, "small" | "large")` gives a URL, or a promise of one.
   * @param actions `apply(number)`, `pick(number)` and `prefer(winner, loser)`. Without them, the view only shows.
   */
  constructor(host, { pictureUrl, actions }) {
    this.#actions = actions;
    this.#loader = new PictureLoader(pictureUrl);
    this.#root.className = "pc-study";
    for (const type of ["keydown", "keyup", "keypress", "copy", "cut", "paste"]) {
      this.#root.addEventListener(type, (event) => this.#keepFromShortcuts(event));
    }
    this.#root.addEventListener("load", ({ target }) => this.#fitFramesTo(target), { capture: true });
    host.append(this.#root);
  }

  show(data) {
    const isSame = this.#study?.data.name === data.name && this.#study.data.reference === data.reference;
    this.#study = new Study(data, isSame ? this.#study : undefined);
    this.#change(isSame ? {} : FIRST_STATE);
  }

  destroy() {
    this.#loader.stop();
    this.#dialog?.close();
    this.#root.remove();
  }

  get #dialog() {
    return this.#root.querySelector("dialog");
  }

  #change(changes) {
    this.#state = { ...this.#state, ...changes };
    const isOpen = Boolean(this.#study.trial(this.#state.opened));
    if (!isOpen) this.#dialog?.close(); // Before its content goes, so that the focus returns to the page.
    const context = {
      study: this.#study,
      state: this.#state,
      actions: this.#actions,
      change: (changed) => this.#change(changed),
      open: (number) => this.#change({ opened: number, compared: null }),
      step: (by) => this.#step(by),
      close: () => this.#change({ opened: null }),
    };
    const attributes = {
      "aria-label": isOpen && `Trial ${this.#state.opened}`,
      tabindex: -1,
      onclose: ({ target }) => target.open || context.close(),
      onclick: ({ target, currentTarget }) => target === currentTarget && context.close(), // On the backdrop.
      onkeydown: (event) => this.#stepByArrow(event),
    };
    patch(
      this.#root,
      h("div.page", null, sections(context)),
      h("dialog", attributes, isOpen && dialogContent(context)),
    );
    if (isOpen && this.#root.isConnected) {
      if (!this.#dialog.open) this.#dialog.showModal();
      if (!this.#dialog.contains(document.activeElement)) this.#dialog.focus();
    }
    this.#loader.watch(this.#root);
  }

  /** Frames have their size before their pictures load, or the page would jump. All take the winner's shape. */
  #fitFramesTo(image) {
    if (image.dataset.picture !== (this.#study.winner?.picture ?? this.#study.data.reference)) return;
    const shape = Math.min(Math.max(image.naturalWidth / image.naturalHeight, NARROWEST), WIDEST);
    this.#root.style.setProperty("--render-shape", shape.toFixed(2));
  }

  /** To the next card in the chosen order, past the trial that it is compared with. */
  #step(by) {
    const { order, opened, compared } = this.#state;
    const { group } = this.#study.trial(opened);
    const cards = this.#study.folded(order).filter((trial) => trial.number !== compared || trial.group === group);
    const index = cards.findIndex((trial) => trial.group === group);
    this.#change({ opened: cards.at((index + by) % cards.length).number });
  }

  #stepByArrow(event) {
    const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (!(event.key in ARROWS) || !isPlain || event.target.matches("select")) return;
    event.preventDefault();
    this.#step(ARROWS[event.key]);
  }

  /** Outside the dialog, Ctrl+Enter and its like still reach ComfyUI: they are what follows "Put on canvas". */
  #keepFromShortcuts(event) {
    const isCommand = event.ctrlKey || event.metaKey;
    if (this.#dialog?.open || !isCommand) event.stopPropagation();
  }
}

function sections(context) {
  const { winner, data } = context.study;
  const failures = failureSection(context);
  if (!winner) return [failures, winnerSection(context), referencesSection(context)];
  return [
    data.has_failed && failures,
    winnerSection(context),
    reusableSection(context),
    referencesSection(context),
    context.actions && latestSection(context),
    trialsSection(context),
    adviceSection(context),
    reliableSection(context),
    h("div.columns", null, progressSection(context), heatSection(context)),
    effectsSection(context),
    !data.has_failed && failures,
  ];
}
