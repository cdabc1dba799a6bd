// Elements, and the values of forms.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const note = (words, tone = "") => element("p", { className: `note ${tone}` }, words);

/** A number with a decimal point or comma. One that can be read in two ways is refused. */
function numberIn(control) {
  const typed = control.value.trim().replace("−", "-");
  const number = Number(typed.replace(",", "."));
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(typed)) {
    control.focus();
    throw new Error(`"${typed}" can be read in two ways. Write ${typed.replace(",", "")} or ${typed.replace(",", ".")}.`);
  }
  if (!/^[+-]?[\d.,]+(e[+-]?\d+)?$/i.test(typed) || !Number.isFinite(number)) {
    control.focus();
    throw new Error(`"${typed}" is not a number. Write it like 1234.5, with nothing between the thousands.`);
  }
  return number;
}

/** A control's text, lines or number, or the JSON that the template wrote. Blank is undefined. */
export function valueOf(control) {
  if (control.value.trim() === "" || control.matches(":is([type=radio], [type=checkbox]):not(:checked)")) return;
  if ("number" in control.dataset) return numberIn(control);
  if ("lines" in control.dataset) return control.value.split("\n").filter(Boolean);
  return "text" in control.dataset ? control.value : JSON.parse(control.value);
}

/**
 * A form as a request's body. A blank is left out, so a null is sent only where one was chosen.
 *
 * The name `cv.group` nests, `exclude[]` gathers a list, and `data-key` adds a last step as JSON.
 */
export function bodyOf(form) {
  const body = {};
  for (const control of $$("[name]:enabled", form)) {
    const value = valueOf(control);
    if (value === undefined) continue;
    const steps = control.name.replace("[]", "").split(".");
    const last = control.dataset.key ? JSON.parse(control.dataset.key) : steps.pop();
    const holder = steps.reduce((outer, step) => (outer[step] ??= Object.create(null)), body);
    holder[last] = control.name.endsWith("[]") ? [...(holder[last] ?? []), value] : value;
  }
  return body;
}
