// What forms and buttons do, and how their failures are shown.
// An element names its action in `data-submit`, `data-click` or `data-input`.

import { $, $$, element, note } from "./dom.js";

/** By name: a function of the element. Each module adds its own. */
export const actions = {};

/** By a remedy's operation, or "option": a function that gives the control which applies it. */
export const offers = {};

export const capitalised = (words) => words[0].toUpperCase() + words.slice(1);

/** A button that applies a remedy, with any other controls that it needs. */
export function offer(remedy, action, ...controls) {
  const form = element("form", {}, ...controls, element("button", {}, capitalised(remedy.purpose)));
  form.addEventListener("submit", () => perform(action, form));
  return form;
}

/** Shows an error's cause, and beside it the remedies that a page can apply. */
export function complain(error, place) {
  const choices = (error.remedies ?? []).flatMap((each) => offers[each.operation ?? "option"]?.(each) ?? []);
  const alert = element("div", { role: "alert", className: "failure" }, note(error.message, "warn"));
  if (choices.length) alert.append(element("div", { className: "actions" }, ...choices));
  place.append(alert);
  return alert;
}

/** Runs an action once at a time, and shows its failure near the element that it came from. */
async function perform(action, source) {
  if (source.ariaBusy === "true") return;
  const place = source.closest("section, dialog, [data-errors]") ?? $("main");
  for (const old of $$(".failure")) old.remove();
  source.ariaBusy = "true";
  try {
    await action(source);
  } catch (error) {
    complain(error, place).scrollIntoView({ block: "nearest" });
  } finally {
    source.ariaBusy = "false";
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "dialog") event.preventDefault();
  if (form.dataset.submit) perform(actions[form.dataset.submit], form);
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-click]");
  if (button) perform(actions[button.dataset.click], button);
});
document.addEventListener("input", ({ target }) => {
  const source = target.closest("[data-input]");
  if (source) actions[source.dataset.input](source, target);
});
