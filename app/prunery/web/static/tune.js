// The form that starts a run.

import { actions } from "./actions.js";
import { $, $$ } from "./dom.js";

Object.assign(actions, {
  /** What was carried over from an earlier run holds only for that run's target. */
  retarget(select) {
    for (const control of $$("[data-for-target]", select.form)) {
      if (control.type === "checkbox") control.checked = false;
      else control.value = "";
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

// These have scorings of their own, which one that was only carried over must not override.
document.addEventListener("change", ({ target }) => {
  const scoring = target.form?.elements.scoring;
  const decides = target.matches("[name=task], [name=exposure], [data-for='#cutoff']");
  if (decides && scoring.selectedOptions[0].defaultSelected) scoring.value = "";
});
