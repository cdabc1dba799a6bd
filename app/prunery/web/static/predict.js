// Trying a prediction.

import { actions } from "./actions.js";
import { curl, hasKey, send } from "./api.js";
import { $, $$, element, note, valueOf } from "./dom.js";
import { fill } from "./page.js";

const DIGITS = { maximumSignificantDigits: 6, maximumFractionDigits: 2, roundingPriority: "morePrecision" };
let changes = 0;

const likeliest = ({ probabilities, classes }) =>
  (probabilities?.[0] ?? [])
    .map((share, index) => [share, classes[index]])
    .sort(([a], [b]) => b - a)
    .slice(0, 5)
    .map(([share, label]) => `\u2068${label}\u2069: ${(100 * share).toFixed(1)}%`);

/** Each column's share of the prediction, largest first, with a bar of its size. */
function showReasons({ base_value, contributions: [shares], classes, positive_class, predictions }) {
  const [base] = [base_value].flat();
  const ranked = Object.entries(shares).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const signed = (share) =>
    classes
      ? `${(100 * share).toLocaleString("en", { signDisplay: "exceptZero", maximumFractionDigits: 1 })} points`
      : share.toLocaleString("en", { signDisplay: "exceptZero", maximumSignificantDigits: 4 });
  const row = ([column, share]) => {
    const bar = element("span", { className: share < 0 ? "bar down" : "bar" });
    bar.style.width = `${(100 * Math.abs(share)) / (Math.abs(ranked[0][1]) || 1)}%`;
    const name = element("th", { scope: "row", className: "name" }, element("bdi", {}, column));
    return element("tr", {}, name, element("td", { className: "n" }, signed(share)), element("td", {}, bar));
  };
  const average = classes
    ? `${(100 * base).toFixed(1)}% for \u2068${positive_class ?? predictions[0]}\u2069`
    : base.toLocaleString("en", DIGITS);
  $("#reasons caption").textContent = `What each column adds to the average of ${average}`;
  $("#reasons tbody").replaceChildren(...ranked.map(row));
  $("#reasons").hidden = !ranked.length;
}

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
    const reply = await send("POST", `/v1${model}/predict?explain=true&contributions=true`, body);
    const gaps = cells.some(([, value]) => value === null);
    await fill($("#rule"), `${model}/leaves/${reply.explanations[0].leaf}?gaps=${gaps}`);
    const [answer] = reply.predictions;
    $("#answer").textContent = reply.classes ? answer : answer.toLocaleString("en", DIGITS);
    $("#probabilities").textContent = likeliest(reply).join(" · ");
    showReasons(reply);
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
