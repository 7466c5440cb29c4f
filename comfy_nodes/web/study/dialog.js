// One trial, large, beside the reference and perhaps another trial.

import { h } from "./dom.js";
import { axisList, button, figure, recipe } from "./parts.js";
import { picture } from "./pictures.js";
import { referenceFigure } from "./references.js";
import { BY_SCORE } from "./study.js";

const NO_TRIAL = "";

export function dialogContent(context) {
  const { study, state, change, step, close } = context;
  const trial = study.trial(state.opened);
  const other = state.compared === state.opened ? undefined : study.trial(state.compared);

  const choose = ({ target: { value } }) => change({ compared: value === NO_TRIAL ? null : Number(value) });
  const option = (each) => {
    const label = `trial ${each.number} · ${figure(each.score)}${each === study.winner ? " · winner" : ""}`;
    return h("option", { key: each.number, value: String(each.number) }, label);
  };
  const others = study.folded(BY_SCORE).flatMap((first) => study.repeatsOf(first).filter((each) => each !== trial));
  const list = h(
    "select",
    { value: other ? String(other.number) : NO_TRIAL, onchange: choose },
    h("option", { value: NO_TRIAL }, "the reference"),
    others.map(option),
  );
  return [
    h(
      "header",
      null,
      h(
        "h2",
        null,
        `Trial ${trial.number} `,
        h("small", null, `rank ${study.ranks.get(trial.group)} of ${study.ranks.size}`),
      ),
      others.length > 0 && h("label.choice", null, "Compare with ", list),
      h(
        "div.buttons",
        null,
        button("←", () => step(-1), { "aria-label": "Previous trial", title: "Previous (left arrow)" }),
        button("→", () => step(1), { "aria-label": "Next trial", title: "Next (right arrow)" }),
        button("Close", close, { autofocus: true }),
      ),
    ),
    h(
      "div.sheet",
      { "data-compares": Boolean(other) },
      h(
        "div.stage",
        null,
        referenceFigure(study.data),
        [trial, other].map((each) => each && largeRender(each, study)),
      ),
      h(
        "div.details",
        null,
        details(trial, other, "opened", context),
        other && details(other, trial, "compared", context),
      ),
    ),
  ];
}

function largeRender(trial, study) {
  const label = `Trial ${trial.number}`;
  const caption = h("figcaption", null, label, trial === study.winner && ", the winner");
  return h("figure", null, picture(trial.picture, "large", label), caption);
}

/** `role` is the key of the state that holds this trial's number. */
function details(trial, other, role, { study, actions, change }) {
  const isWinner = trial === study.winner;
  const against = other ?? (isWinner ? undefined : study.winner);
  const isPreferred = other && study.preferredOf(trial, other) === trial.number;
  // These stay in place once pressed, so that they keep the focus.
  const pick =
    actions?.pick &&
    button(isWinner ? "Winner" : "Make winner", () => isWinner || actions.pick(trial.number), {
      "aria-disabled": isWinner,
    });
  const prefer =
    other &&
    actions?.prefer &&
    button(
      isPreferred ? "Preferred" : "Prefer this one",
      () => isPreferred || actions.prefer(trial.number, other.number),
      {
        "aria-pressed": String(isPreferred),
      },
    );
  const compare = !other && !isWinner && button("Compare with winner", () => change({ compared: study.winner.number }));
  const seed = (repeat) =>
    button(`${repeat.seed} · ${figure(repeat.score)}`, () => change({ [role]: repeat.number }), {
      key: repeat.number,
      "aria-pressed": String(repeat === trial),
    });
  const repeats = study.repeatsOf(trial);
  const isMarked = against && against.group !== trial.group;
  return h(
    "section.card",
    { key: role, "aria-label": `Trial ${trial.number}` },
    h(
      "p.score",
      null,
      h("strong", null, figure(trial.score)),
      " ",
      h("span", null, trial.match),
      h("small", null, ` trial ${trial.number}, ${trial.stage}`),
      isPreferred && !prefer && h("span.tag", { "data-strong": true }, "preferred"),
    ),
    recipe(trial, { actions, against, more: [pick, prefer, compare] }),
    isMarked && !other && differenceFromWinner(study, trial),
    axisList(study, Object.entries(trial.axes)),
    repeats.length > 1 && h("div.seeds", null, h("small", null, "Seeds"), repeats.map(seed)),
  );
}

function differenceFromWinner(study, trial) {
  const { dropped } = study.changesFromWinner(trial);
  const instead = dropped.length > 0 && ` Only the winner says: ${dropped.join(", ")}.`;
  return h("p.aside", null, "Marked: what differs from the winner.", instead);
}
