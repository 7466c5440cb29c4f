// Shows the judge's latest report on its node. The report is set as a text area's value, so it stays text.
import { app } from "../../scripts/app.js";

app.registerExtension({
  name: "PromptCalibrator.Report",
  nodeCreated(node) {
    if (node.comfyClass !== "QwenVLImageJudge") return;
    const area = document.createElement("textarea");
    Object.assign(area, { className: "comfy-multiline-input", readOnly: true, placeholder: "The report appears here." });
    const widget = node.addDOMWidget("report", "calibrator_report", area, { serialize: false, getMinHeight: () => 140 });
    widget.serialize = false;
    const executed = node.onExecuted;
    node.onExecuted = function (output) {
      executed?.apply(this, arguments);
      area.value = output.text?.[0] ?? "";
    };
  },
});
