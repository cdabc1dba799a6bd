// Actions that a template spells out in full, and the remedies that are calls to the service.

import { actions, capitalised, offer, offers } from "./actions.js";
import { address, call, forgetKey, send } from "./api.js";
import { $, $$, bodyOf, element } from "./dom.js";
import { fill, show, visit } from "./page.js";

const pageOf = ({ id }) => `/ui/${id.startsWith("run_") ? "runs" : "models"}/${id}`;
const segment = encodeURIComponent;

Object.assign(actions, {
  /** Posts a form to `data-to`, and shows the page again. */
  async post(form) {
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
    await send("POST", form.dataset.to, bodyOf(form));
    await show();
  },

  /** Posts a form to `data-to`, and goes to the run or model that it makes. */
  async create(form) {
    visit(pageOf(await send("POST", form.dataset.to, bodyOf(form))));
  },

  setAlias: (form) => setAlias(bodyOf(form)),

  async askToDelete(button) {
    await fill($("#deletion"), `${button.dataset.what}/deletion`);
    $("#deletion").showModal();
  },

  /** Makes the calls that the dialog lists. One that was made by an earlier attempt is passed over. */
  async delete(form) {
    for (const step of $$("[data-method]:is([type=hidden], :checked)", form)) {
      await send(step.dataset.method, step.value).catch((error) => {
        if (error.status !== 404) throw error;
      });
    }
    visit(form.dataset.then);
  },

  close: (button) => button.closest("dialog").close(),

  async download(button) {
    const href = URL.createObjectURL(await (await call(button.dataset.from)).blob());
    element("a", { href, download: button.dataset.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },

  forgetKey() {
    forgetKey();
    location.reload();
  },
});

async function setAlias({ name, ...target }) {
  await send("PUT", `/v1/aliases/${segment(name)}`, target);
  await show();
}

const link = (path) => (remedy) =>
  element("a", { className: "button", href: address(path) }, capitalised(remedy.purpose));

/** Offers a call if it lacks no argument. */
const calling = (action) => (remedy) =>
  Object.values(remedy.arguments).includes(null) ? null : offer(remedy, () => action(remedy.arguments));

Object.assign(offers, {
  list_datasets: link("/"),
  list_runs: link("/"),
  list_models: link("/ui/models"),
  list_aliases: link("/ui/aliases"),
  set_alias: calling(setAlias),
  cancel_run: calling(({ run_id }) => send("POST", `/v1/runs/${run_id}/cancel`).then(show)),
  score_model: calling(({ ref, ...body }) => send("POST", `/v1/models/${ref}/test`, body).then(show)),
  start_run: calling(async (spec) => visit(pageOf(await send("POST", "/v1/runs", spec)))),
});
