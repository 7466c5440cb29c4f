// A study's references: the one that stands beside a render, and the row of them all.

import { h } from "./dom.js";
import { picture } from "./pictures.js";

export function referenceFigure(data) {
  if (!data.reference) return null;
  const { length } = data.references;
  const name = data.references.find((one) => one.picture === data.reference)?.name;
  const caption = length > 1 ? `Reference, 1 of ${length}` : "Reference";
  return h("figure.reference", null, picture(data.reference, "large", "The reference"), h("figcaption", null, `${caption}: ${name}`));
}

export function referencesSection({ study: { data } }) {
  if (data.references.length < 2) return null;
  const figure = ({ name, picture: id, is_odd }) =>
    h(
      "figure",
      { key: id, "data-odd": is_odd },
      picture(id, "small", name),
      h("figcaption", null, name, is_odd && h("b", null, " The odd one out, and left out.")),
    );
  const differences = `They differ in ${data.left_out.join(", ")}, which the prompt and the score leave out.`;
  return h(
    "section.card.references",
    null,
    h("h2.heading", null, "References"),
    h("div", null, data.references.map(figure)),
    data.left_out.length > 0 && h("p.aside", null, differences),
  );
}
