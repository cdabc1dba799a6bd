// Fills the shell with the page's fragment, and sends its forms to the public API.
// A form names its action in `data-submit`, and a button in `data-click`.

import { address, call, curl, forgetKey, hasKey, post } from "./api.js";

const $ = (selector) => document.querySelector(selector);
const main = $("main");
const text = async (path) => (await call(path)).text();
const typeOverrides = new Map();

async function show() {
  const page = location.pathname.slice(new URL(document.baseURI).pathname.length - 1).replace(/^\/ui/, "") || "/";
  if (page.endsWith("/report")) {
    // The report is a whole document. Writing it here keeps its address, reloading and printing.
    document.write(await text(`/v1${page}`));
    return document.close();
  }
  main.innerHTML = await text(`/fragments${page}${location.search}`);
  document.title = `${$("h1").textContent} · Prunery`;
  $("[data-click=forgetKey]").hidden = !hasKey();
  for (const time of main.querySelectorAll("time")) {
    const style = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
  main.focus({ preventScroll: true });
  if ($("progress")) await follow($("progress"));
}

async function follow(bar) {
  for (;;) {
    const run = await (await call(`/v1/runs/${bar.dataset.run}?wait=0.5`)).json();
    if (run.finished_at) return show();
    bar.value = run.progress.fraction;
    if ($("#stage").textContent !== run.progress.stage) $("#stage").textContent = run.progress.stage;
  }
}

async function readFile() {
  const { file, ...options } = Object.fromEntries(new FormData($("#upload")));
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  query.set("name", file.name.slice(0, 200));
  for (const [column, type] of typeOverrides) query.append("types", `${column}:${type}`);
  const dataset = await (await call(`/v1/datasets?${query}`, { method: "POST", body: file })).json();
  $("#types").innerHTML = await text(`/fragments/datasets/${dataset.id}/types`);
  $("#notes").append(...dataset.notes.map((words) => note(words)));
  $("#types").hidden = false;
  $("#types").focus();
}

const retyped = () =>
  [...main.querySelectorAll("[data-read-as]")].filter((type) => type.value !== type.dataset.readAs);

/** A control's value: null if blank, else text, a number, or the JSON that the template wrote. */
function valueOf(control) {
  if (control.value === "") return null;
  if (control.type === "number") return control.valueAsNumber;
  return "text" in control.dataset ? control.value : JSON.parse(control.value);
}

function note(words, tone = "") {
  const properties = { className: `note ${tone}`, textContent: words };
  return Object.assign(document.createElement("p"), properties);
}

const actions = {
  upload() {
    typeOverrides.clear();
    $("#types").hidden = true;
    return readFile();
  },

  retype() {
    for (const type of retyped()) typeOverrides.set(JSON.parse(type.dataset.column), type.value);
    return readFile();
  },

  async tune(form) {
    const spec = {};
    for (const control of form.querySelectorAll("[name]")) {
      const unticked = control.matches(":is([type=radio], [type=checkbox]):not(:checked)");
      if (unticked || control.value === "") continue; // Left out is automatic; null is "none".
      const value = valueOf(control);
      const [field, part] = control.name.split(".");
      if (part) (spec[field] ??= {})[part] = value;
      else if (control.type === "checkbox") (spec[field] ??= []).push(value);
      else spec[field] = value;
    }
    location.assign(address(`/ui/runs/${(await post("/v1/runs", spec)).id}`));
  },

  cancel: (button) => post(`/v1/runs/${button.dataset.run}/cancel`),

  async openTest(button) {
    if (!confirm("Open the test for this model? No other model can then get a clean score on it.")) return;
    await post(`/v1/models/${button.dataset.model}/test`);
    await show();
  },

  async predict(form) {
    const cells = [...form.querySelectorAll("[data-column]")];
    const row = Object.fromEntries(cells.map((c) => [JSON.parse(c.dataset.column), valueOf(c)]));
    const [path, body] = [`/v1/models/${form.dataset.model}/predict`, { rows: [row] }];
    $("#prediction > div").hidden = true;
    const reply = await post(`${path}?explain=true`, body);
    const [answer] = reply.predictions;
    const likeliest = (reply.probabilities?.[0] ?? [])
      .map((share, index) => [share, reply.classes[index]])
      .sort(([a], [b]) => b - a)
      .slice(0, 5);
    $("#answer").textContent = reply.classes
      ? answer
      : answer.toLocaleString("en", {
          maximumSignificantDigits: 6,
          maximumFractionDigits: 2,
          roundingPriority: "morePrecision",
        });
    $("#probabilities").textContent = likeliest
      .map(([share, label]) => `${label}: ${(100 * share).toFixed(1)}%`)
      .join(" · ");
    $("#rule").textContent = reply.explanations[0].rule;
    $("#warnings").replaceChildren(...reply.warnings.map(({ message }) => note(message, "warn")));
    $("#curl").textContent = curl(path, body);
    $("[data-click=copy]").textContent = "Copy the curl command";
    $("#prediction > div").hidden = false;
  },

  async copy(button) {
    getSelection().selectAllChildren($("#curl"));
    // Browsers offer the clipboard only over HTTPS or on this machine.
    await navigator.clipboard?.writeText($("#curl").textContent);
    button.textContent = navigator.clipboard ? "Copied" : "Selected: now press Ctrl-C";
  },

  async download(button) {
    const href = URL.createObjectURL(await (await call(button.dataset.from)).blob());
    Object.assign(document.createElement("a"), { href, download: button.dataset.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },

  forgetKey() {
    forgetKey();
    location.reload();
  },
};

/** Runs an action once at a time, and shows its failure in the section that it came from. */
async function perform(action, element) {
  if (element.ariaBusy === "true") return;
  main.querySelector("[role=alert]")?.remove();
  element.ariaBusy = "true";
  try {
    await action(element);
  } catch (error) {
    const alert = Object.assign(note(error.message, "warn"), { role: "alert" });
    (element.closest("section") ?? main).append(alert);
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    element.ariaBusy = "false";
  }
}

main.addEventListener("submit", (event) => {
  event.preventDefault();
  perform(actions[event.target.dataset.submit], event.target);
});
main.addEventListener("change", ({ target }) => {
  if (target.type === "file") $("#types").hidden = true;
  if (!target.dataset.readAs) return;
  $("#accept").hidden = retyped().length > 0;
  $("#reread").hidden = !$("#accept").hidden;
});
document.addEventListener("click", ({ target }) => {
  if (target.dataset.click) perform(actions[target.dataset.click], target);
});

show().catch((error) => main.append(Object.assign(note(error.message, "warn"), { role: "alert" })));
