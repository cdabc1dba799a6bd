// Uploading a file, and reading it again until it is right.

import { actions, offer, offers } from "./actions.js";
import { call, send } from "./api.js";
import { $, $$, element, note } from "./dom.js";
import { fill, refresh } from "./page.js";

/** The reading options of the latest attempt, and of the latest that succeeded. */
let tried, accepted;
/** The dataset that this page made from the chosen file. The next reading replaces it. */
let draft = null;

async function read(options) {
  const [file] = $("#upload").elements.file.files;
  tried = options;
  options.set("name", file.name.slice(0, 200));
  const response = await call(`/v1/datasets?${options}`, { method: "POST", body: file });
  const dataset = await response.json();
  accepted = options;
  if (draft !== dataset.id) {
    // The service refuses if a run has used it since, and then it is rightly kept.
    if (draft) await send("DELETE", `/v1/datasets/${draft}`).catch(() => {});
    draft = response.status === 201 ? dataset.id : null;
  }
  await Promise.all([fill($("#types"), `/datasets/${dataset.id}/types`), refresh()]);
  $("#notes").replaceChildren(...dataset.notes.map((words) => note(words)));
  forgetTypes();
  $("#types").hidden = false;
  $("#types").focus();
}

const retyped = () => $$("[data-read-as]").filter((type) => type.value !== type.dataset.readAs);

function forgetTypes() {
  $("#types form").reset();
  actions.chooseType();
}

Object.assign(actions, {
  chooseFile() {
    draft = null;
    $("#types").hidden = true;
    $(".failure")?.remove();
  },

  upload(form) {
    const options = new URLSearchParams();
    for (const control of $$("details [name]", form)) {
      for (const line of control.value.split("\n").filter(Boolean)) options.append(control.name, line);
    }
    $("#types").hidden = true;
    return read(options);
  },

  chooseType() {
    $("#accept").hidden = retyped().length > 0;
    $("#reread").hidden = !$("#accept").hidden;
  },

  retype() {
    const options = new URLSearchParams(accepted);
    for (const type of retyped()) options.append("types", `${JSON.parse(type.dataset.column)}:${type.value}`);
    return read(options).finally(forgetTypes);
  },
});

offers.option = (remedy) => {
  const field = $("#upload")?.elements[remedy.option];
  if (!$("#upload")) return null;
  const typed = remedy.value === null && element("input", { required: true, ariaLabel: remedy.option });
  if (typed) typed.placeholder = field.placeholder || remedy.option;
  const apply = () => {
    const options = new URLSearchParams(tried);
    const value = remedy.value ?? typed.value;
    if (field && field.type !== "textarea") options.set(remedy.option, (field.value = value));
    else options.append(remedy.option, value);
    return read(options);
  };
  return offer(remedy, apply, ...(typed ? [typed] : []));
};
