// Amending, voiding and reopening a slide, and keeping one of its copies. Each asks who and why.

import { fillEntry, readEntry, watchSampleId } from "./entry.js";
import { _ } from "./language.js";
import { byId, reporting, setText, showText } from "./page.js";
import { changes, change, state } from "./state.js";

const values = byId("correction-values");
const storedName = (name) => (name.endsWith("_cells") ? `${name}_per_ul` : name);

/** `body` gives the rest of the request when the form is saved. */
function ask(title, help, action, body = () => ({})) {
  const path = `/api/slides/${state.slide.id}/${action}`;
  setText("correction-title", title);
  setText("correction-help", help);
  showText("correction-error", "");
  Object.assign(byId("correction-reason"), { value: "", required: action !== "reopen" });
  byId("correction-by").placeholder = state.slide.operator;
  byId("correction").onsubmit = async (event) => {
    event.preventDefault();
    try {
      await change(path, { ...body(), reason: byId("correction-reason").value, by: byId("correction-by").value });
      byId("correction-dialog").close();
    } catch (error) {
      showText("correction-error", error.message);
    }
  };
  byId("correction-dialog").showModal();
}

function amend() {
  const { slide } = state;
  values.replaceChildren(byId("amendable").content.cloneNode(true));
  fillEntry(values, slide);
  watchSampleId(values, slide.id);
  const before = readEntry(values);
  const disputed = state.history.conflicts;
  values.querySelector("details").open = disputed.length > 0;
  // Only what was edited is sent, so that another phone's amendment of something else stands.
  ask(_("Amend"), _("The earlier values stay in the slide's history."), "amend", () => {
    const entry = Object.entries(readEntry(values));
    let edited = entry.filter(([name, value]) => String(value) !== String(before[name]));
    // Saving the form as it is confirms the values that were in conflict.
    if (!edited.length) edited = entry.filter(([name]) => disputed.includes(storedName(name)));
    const seen = Object.fromEntries(edited.map(([name]) => [storedName(name), slide[storedName(name)]]));
    return { ...Object.fromEntries(edited), seen };
  });
}

function toggleVoid() {
  const { voided } = state.slide;
  const help = voided ? _("The slide will count again.") : _("The slide stays readable, and leaves the counts.");
  ask(byId("void").textContent, help, "void", () => ({ voided: !voided }));
}

changes.addEventListener("slide", () => {
  const { voided, finished_at: finished, set_aside: setAside, workable } = state.slide;
  setText("void", voided ? _("Reinstate") : _("Void this slide"));
  byId("reopen").hidden = !finished || voided || setAside || !workable;
});

byId("amend").onclick = reporting(amend);
byId("void").onclick = reporting(toggleVoid);
byId("reopen").onclick = () => ask(_("Reopen"), _("The result that was reported stays in the slide's history."), "reopen");
byId("keep").onclick = () => ask(_("Keep this copy"), _("This copy will count. The others stay readable."), "keep");
byId("correction-dialog").onclose = () => values.replaceChildren();
