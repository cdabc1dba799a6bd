// The slider along the pruning path, and the editor of a model's nodes.

import { actions, complain } from "./actions.js";
import { send } from "./api.js";
import { $, $$, bodyOf, valueOf } from "./dom.js";
import { fill, visit } from "./page.js";

const PAUSE_MS = 120;
let sliding;

async function showStep(leaves) {
  const { run, chosen } = $("#pruner").dataset;
  const previewed = leaves !== Number(chosen);
  if (previewed) await fill($("#preview"), `/runs/${run}/steps/${leaves}`);
  if (leaves !== valueOf($("#pruner [name=leaves]"))) return;
  $("#preview").hidden = !previewed;
  $("#chosen").hidden = previewed;
}

const stops = () => $$(".stops span").map((stop) => Number(stop.dataset.leaves));

Object.assign(actions, {
  /** The old preview goes at once, so that its button cannot keep a tree that the slider has left. */
  slide(slider) {
    const leaves = stops()[slider.valueAsNumber];
    slider.ariaValueText = `${leaves} ${leaves === 1 ? "leaf" : "leaves"}`;
    $("#pruner [name=leaves]").value = leaves;
    $("#preview").inert = true;
    clearTimeout(sliding);
    sliding = setTimeout(() => actions.showSize().catch((error) => complain(error, $("#pruner"))), PAUSE_MS);
  },

  async showSize() {
    const leaves = valueOf($("#pruner [name=leaves]"));
    $(".failure")?.remove();
    await showStep(leaves);
    if (leaves !== valueOf($("#pruner [name=leaves]"))) return;
    $("#cut").value = Math.max(0, stops().findIndex((size) => size <= leaves));
    $("#preview").inert = false;
  },

  async selectNode(button) {
    await fill($("#node"), `/models/${$("#editor").dataset.model}/nodes/${button.dataset.node}`);
    for (const each of $$("[data-click=selectNode]")) each.ariaPressed = each === button;
    actions.chooseColumn($("#node [data-input=chooseColumn]"));
    $("#node").focus();
  },

  async openBranch(button) {
    await fill($("#branch"), `/models/${$("#editor").dataset.model}/branches/${button.dataset.node}`);
    $("#branch [data-click=selectNode]").focus();
  },

  /** Shows the controls that suit the column. Those of the others are disabled, and so not sent. */
  chooseColumn(select) {
    for (const test of $$("fieldset", select.form)) test.hidden = test.disabled = test.dataset.column !== select.value;
  },

  async edit(form) {
    const edits = [bodyOf(form)];
    visit(`/ui/models/${(await send("POST", `/v1/models/${$("#editor").dataset.model}/edit`, { edits })).id}`);
  },
});
