// Small pieces that several sections share.

import { h } from "./dom.js";
import { wordRuns } from "./words.js";

const COPIED_MS = 1500;

export const figure = (score) => (score === undefined ? "–" : score.toFixed(2));
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(2)}%`;

export function bar(score) {
  return h("span.bar", null, h("i", { style: `width:${percent(score)}` }));
}

export function heading(title, remark) {
  return h("h2.heading", null, title, remark && " ", remark && h("small", null, remark));
}

export function button(label, onclick, attributes) {
  return h("button.button", { type: "button", onclick, ...attributes }, label);
}

export function copyButton(text, attributes) {
  return button("Copy", (event) => copy(event.currentTarget, text), attributes);
}

/** With the words marked that `otherText` lacks. */
export function marked(text, otherText = text) {
  if (text === otherText) return text;
  return wordRuns(text, otherText).map((run) => (run.differs ? h("mark", null, run.text) : run.text));
}

/** A trial's prompt with its negative, seed and numbers, and what can be done with them. */
export function recipe(trial, { actions, against, more, isAside }) {
  const numbers = { seed: trial.seed, ...trial.inputs };
  const otherNumbers = against ? { seed: against.seed, ...against.inputs } : numbers;
  const number = ([name, value]) =>
    h("span", null, `${name} `, h(value === otherNumbers[name] ? "b" : "mark", null, value));
  return h(
    "div.recipe",
    null,
    h("p.prompt", null, marked(trial.prompt, against?.prompt)),
    trial.negative && h("p.aside", null, "Negative: ", marked(trial.negative, against?.negative)),
    h("p.numbers", null, Object.entries(numbers).map(number)),
    h(
      "div.buttons",
      null,
      actions?.apply && button("Put on canvas", () => actions.apply(trial.number), { "data-primary": !isAside }),
      copyButton(trial.prompt, { "data-primary": !isAside && !actions?.apply }),
      more,
    ),
  );
}

/** Each axis with its score and what the judge saw. */
export function axisList(study, axes) {
  const row = ([name, axis]) =>
    h(
      "li",
      { key: name, title: axis.diff, "data-short": axis.score < study.data.good_score },
      h("span.name", null, name, study.data.uncounted.includes(name) && h("small", null, " does not count")),
      bar(axis.score),
      h("b", null, figure(axis.score)),
      axis.diff && h("span.diff", null, axis.diff),
    );
  return h("ul.axes", null, axes.map(row));
}

async function copy(pressed, text) {
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that is served over plain HTTP has no clipboard, but may still copy a selection.
    getSelection().selectAllChildren(pressed.closest(".pc-recipe").querySelector(".pc-prompt"));
    isCopied = document.execCommand("copy");
  }
  pressed.firstChild.data = isCopied ? "Copied" : "Press Ctrl+C";
  setTimeout(() => (pressed.firstChild.data = "Copy"), COPIED_MS);
}
