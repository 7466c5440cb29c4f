// The panel's smaller parts, each a description of elements from a piece of the state.
import { h } from "../study/dom.js";
import { pointAt } from "./canvas.js";
import { button, iconButton } from "./controls.js";

export function progress({ activity, done, budget, seconds_left, may_end_sooner }, onStop) {
  const left = seconds_left && `${may_end_sooner ? "at most " : ""}${duration(seconds_left)} left`;
  return h(
    "div.status",
    {},
    h("span", { role: "status" }, `${activity}…`, left ? h("small.quiet", {}, left) : null),
    onStop && button("Stop", onStop),
    h("progress", { key: done > 0, "aria-label": "Progress", ...(done > 0 && { max: budget, value: done }) }),
  );
}

export function atRest(reason, onContinue) {
  const text = reason ? `Stopped because ${reason}.` : "It is not running.";
  return h("div.status", {}, h("span", { role: "status" }, h("span.quiet", {}, text)), button("Continue", onContinue));
}

export function messageBox({ text, action, onAction, isGood }, onDismiss) {
  const parts = [h("p", {}, text), action && button(action, onAction), iconButton("times", "Dismiss", onDismiss)];
  return h(isGood ? "div.message.good" : "div.message", { role: "alert" }, parts);
}

export function wiringQuestion({ reason, key, choices }, onAnswer) {
  const isPrompt = key === "positive";
  function submit(event) {
    event.preventDefault();
    const chosen = new FormData(event.target).getAll("choice").map(Number);
    if (chosen.length) onAnswer(chosen);
    else event.target.querySelector("input").focus();
  }
  const rows = choices.map(({ node, label, text }, position) =>
    h(
      "label",
      {},
      h("input", { type: isPrompt ? "checkbox" : "radio", name: "choice", value: String(position), onfocus: () => pointAt(node) }),
      h("span", {}, h("b", {}, label), h("span.quiet", {}, text)),
    ),
  );
  const legend = h("legend", {}, isPrompt ? "Which text is the prompt?" : "Which picture is meant?");
  return h(
    "form.question",
    { key: reason, onsubmit: submit },
    h("fieldset", {}, legend, h("p.quiet", {}, `About your workflow: ${reason}`), rows),
    h("button.main", {}, "Calibrate"),
  );
}

export function studyList(studies, coverOf, onOpen) {
  const rows = studies.map((study) => {
    const { key, name, at, trials, score } = study;
    const about = [trials && `${trials} render${trials > 1 ? "s" : ""}`, new Date(at * 1000).toLocaleDateString()];
    const cover = coverOf(study);
    return h(
      "button",
      { key, type: "button", onclick: () => onOpen(key) },
      cover ? h("img.cover", { src: cover, alt: "" }) : h("span.cover"),
      h("span", {}, h("b", {}, name), h("small.quiet", {}, about.filter(Boolean).join(" · "))),
      h("b", {}, score?.toFixed(2)),
    );
  });
  return h("section.studies", {}, h("h3", {}, "Earlier studies"), rows);
}

export function runLog({ notes = [], lines = [], folder, study }) {
  const where = study && `Its files are in ${folder}. In a terminal there, optimize --study "${study.view.name}" goes on with it.`;
  return h(
    "section.log",
    {},
    notes.map((note) => h("p.remark", {}, note)),
    h("details", {}, h("summary", {}, "Details"), h("ul", {}, [...lines, where].filter(Boolean).map((line) => h("li", {}, line)))),
  );
}

function duration(seconds) {
  if (seconds < 55) return `${Math.ceil(seconds / 5) * 5} s`;
  return seconds < 5400 ? `${Math.ceil(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
