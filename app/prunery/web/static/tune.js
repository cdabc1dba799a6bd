// The form that starts a run.

import { actions } from "./actions.js";
import { $, $$ } from "./dom.js";

Object.assign(actions, {
  /** What was carried over from an earlier run holds only for that run's target. */
  retarget(select) {
    for (const control of $$("[data-for-target]", select.form)) {
      control.value = "";
      if (control.dataset.for) actions.chooseKey(control);
    }
  },

  /** Lets a choice say which field the control beside it fills. */
  chooseKey(select) {
    const control = $(select.dataset.for);
    control.dataset.key = select.value;
    control.disabled = !select.value;
  },
});
