// Trying a prediction.

import { actions } from "./actions.js";
import { curl, hasKey, send } from "./api.js";
import { $, $$, note, valueOf } from "./dom.js";
import { fill } from "./page.js";

const DIGITS = { maximumSignificantDigits: 6, maximumFractionDigits: 2, roundingPriority: "morePrecision" };
let changes = 0;

const likeliest = ({ probabilities, classes }) =>
  (probabilities?.[0] ?? [])
    .map((share, index) => [share, classes[index]])
    .sort(([a], [b]) => b - a)
    .slice(0, 5)
    .map(([share, label]) => `\u2068${label}\u2069: ${(100 * share).toFixed(1)}%`);

Object.assign(actions, {
  /** An answer is only ever shown beside the inputs that gave it. */
  dropAnswer() {
    changes += 1;
    $("#prediction > div").hidden = true;
  },

  async predict(form) {
    actions.dropAnswer();
    const asked = changes;
    const cells = $$("[data-column]", form).map((cell) => [JSON.parse(cell.dataset.column), valueOf(cell) ?? null]);
    const [model, body] = [`/models/${form.dataset.model}`, { rows: [Object.fromEntries(cells)] }];
    const reply = await send("POST", `/v1${model}/predict?explain=true`, body);
    const gaps = cells.some(([, value]) => value === null);
    await fill($("#rule"), `${model}/leaves/${reply.explanations[0].leaf}?gaps=${gaps}`);
    const [answer] = reply.predictions;
    $("#answer").textContent = reply.classes ? answer : answer.toLocaleString("en", DIGITS);
    $("#probabilities").textContent = likeliest(reply).join(" · ");
    $("#warnings").replaceChildren(...reply.warnings.map(({ message }) => note(message, "warn")));
    $("#curl").textContent = curl(`/v1${model}/predict`, body);
    $("#needs-key").hidden = !hasKey();
    $("[data-click=copy]").textContent = "Copy the curl command";
    $("#prediction > div").hidden = asked !== changes;
  },

  async copy(button) {
    getSelection().selectAllChildren($("#curl"));
    // Browsers offer the clipboard only over HTTPS or on this machine.
    await navigator.clipboard?.writeText($("#curl").textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected: now press Ctrl-C";
  },
});
