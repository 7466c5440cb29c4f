// The form for a new study: references, one button, and options that can be left alone.
import { h } from "../study/dom.js";
import { icon } from "./controls.js";

const SHOWN = 12;
const GOALS = { shared: "One prompt for what they share", each: "A prompt for each" };
const MATCHES = { all: "The whole picture", style: "Only its style", subject: "Only its subject" };

export function newStudyForm({ references, spaces, isHidden, isSending, onFiles, onStart }) {
  function submit(event) {
    event.preventDefault();
    const { match, space, prompt, goal } = Object.fromEntries(new FormData(event.target));
    onStart({ match, space: space || null, prompt, each: goal === "each" });
  }
  const choose = ({ currentTarget }) => currentTarget.form.elements.file.click();
  const hasSeveral = references.length > 1;
  const pictures = references.slice(0, SHOWN).map(({ url }) => h("img", { key: url, src: url, alt: "" }));
  const well = references.length
    ? [hasSeveral ? h("div.several", {}, pictures) : pictures, h("span", {}, hasSeveral ? `${references.length} pictures` : references[0].file.name)]
    : [icon("image"), h("b", {}, "Drop your reference here"), h("span", {}, "or several, or paste it, or click to choose")];
  const spaceOptions = [option("", "The judge's own"), spaces.map(({ key, label }) => option(key, label))];
  return h(
    "form.form",
    { hidden: isHidden, onsubmit: submit }, // Hidden and not removed, so that it keeps what was typed.
    h("input", { type: "file", name: "file", accept: "image/*", multiple: true, hidden: true, onchange: ({ target }) => onFiles(target.files) }),
    h("button.well", { type: "button", "aria-label": "Choose the reference picture", onclick: choose }, well),
    hasSeveral && field("Find", h("select", { name: "goal" }, Object.entries(GOALS).map((entry) => option(...entry)))),
    h("button.main", { disabled: !references.length || isSending }, "Calibrate"),
    h("p.quiet.centred", {}, "Finds the prompt that makes the workflow on your canvas draw a picture like it."),
    h(
      "details",
      {},
      h("summary", {}, "Options"),
      field("Match", h("select", { name: "match" }, Object.entries(MATCHES).map((entry) => option(...entry)))),
      field("Words to try", h("select", { name: "space" }, spaceOptions)),
      field("Your own prompt", h("textarea", { name: "prompt", rows: 2, maxlength: 4000, placeholder: "Rendered first. With only a style, what to draw." })),
    ),
  );
}

function option(value, text) {
  return h("option", { key: value, value }, text);
}

function field(text, control) {
  return h("label.field", {}, h("span", {}, text), control);
}
