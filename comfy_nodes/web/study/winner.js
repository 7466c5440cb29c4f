// The top of a study: the reference beside the winner, its score, what still differs, and its prompt.

import { h } from "./dom.js";
import { axisList, copyButton, counted, figure, heading, recipe } from "./parts.js";
import { picture } from "./pictures.js";
import { referenceFigure } from "./references.js";

const MANY_AXES = 8; // More would make a list that is taller than the pictures.

export function winnerSection({ study, actions, open }) {
  const { data, winner } = study;
  const reference = referenceFigure(data);
  if (!winner) {
    const waiting = h("figure", null, h("span.picture.empty", null, "No trial has finished yet."));
    return h("section.hero", null, h("div.pair", null, reference, waiting));
  }
  const render = h(
    "figure.winner",
    null,
    h(
      "button.opens",
      { type: "button", "aria-label": `Open the winner, trial ${winner.number}`, onclick: () => open(winner.number) },
      picture(winner.picture, "large", "The winner"),
    ),
    h("figcaption", null, `${data.is_picked ? "Your pick" : "Winner"}: trial ${winner.number}`),
  );
  return h(
    "section.hero",
    null,
    h("div.pair", null, reference, render),
    verdict(study),
    h("div.card.best", null, heading("Best prompt", reliability(study, true)), recipe(winner, { actions })),
  );
}

export function reusableSection({ study }) {
  const prompt = study.data.reusable_prompt;
  if (!prompt) return null;
  return h(
    "section.card.reliable",
    null,
    heading("To use it again", "fill in the slot"),
    h("div.recipe", null, h("p.prompt", null, prompt), h("div.buttons", null, copyButton(prompt))),
  );
}

/** Only where it is another prompt than the winner's. */
export function reliableSection({ study, actions }) {
  const figures = reliability(study, false);
  if (!figures) return null;
  const trial = study.trial(study.data.reliable.trial);
  return h(
    "section.card.reliable",
    null,
    heading("Most reliable prompt", figures),
    recipe(trial, { actions, against: study.winner, isAside: true }),
  );
}

export function failureSection({ study }) {
  const { failures, error } = study.data;
  if (!failures.length && !error) return null;
  const failure = ({ reason, trials }) => {
    const which = trials.length === 1 ? `Trial ${trials[0]}` : counted(trials.length, "trial");
    return h("p", { title: `Trials: ${trials.join(", ")}` }, h("b", null, `${which} failed. `), reason);
  };
  const ending = error && h("p", null, h("b", null, "The run failed. "), error);
  return h("section.card.failures", null, ending, failures.map(failure));
}

function verdict(study) {
  const { data, winner } = study;
  const shortfalls = study.shortfalls(winner);
  const others = Object.entries(winner.axes).filter(([name]) => !shortfalls.some(([short]) => short === name));
  return h(
    "div.card.verdict",
    null,
    h("p.score", null, h("strong", null, figure(winner.score)), " ", h("span", null, winner.match)),
    data.gain && h("p.aside", null, data.gain),
    data.axes.length > 0 && heading("What still differs"),
    shortfalls.length > 0 && axisList(study, shortfalls),
    data.axes.length > 0 && !shortfalls.length && h("p.aside", null, "Nothing that the judge was asked about."),
    others.length > 0 && h("div.others", { "data-many": data.axes.length > MANY_AXES }, axisList(study, others)),
  );
}

function reliability({ data, winner }, ofTheWinner) {
  const { reliable } = data;
  if (!reliable || (reliable.group === winner.group) !== ofTheWinner) return null;
  const figures = `${figure(reliable.mean)} ± ${figure(reliable.spread)} over ${reliable.n} seeds`;
  return ofTheWinner ? `also the most reliable: ${figures}` : figures;
}
