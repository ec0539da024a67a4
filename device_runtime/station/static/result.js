// The slide's heading, its running result, naming its species, and finishing it.

import { fillEntry, readEntry } from "./entry.js";
import { prepareOtherFilm } from "./home.js";
import { _ } from "./language.js";
import { byId, filmName, reporting, setText, showText } from "./page.js";
import { change, changes, isOpen, state } from "./state.js";
import { pressesLeft } from "./tally.js";
import { uploadsDone, uploadsLeft } from "./uploads.js";

function showProgress({ film, result }) {
  const bar = (id, value, max) => Object.assign(byId(id), { max, value });
  showText("next-step", isOpen() && !state.slide.by_eye && result.next_step);
  if (film !== "thick") {
    setText("standing-count", _("{count} of {target} cells", { count: result.cells, target: result.target_cells }));
    return bar("progress", result.cells, result.target_cells);
  }
  setText("standing-count", _("{count} of {target} white cells", { count: result.white_cells, target: result.target_white_cells }));
  bar("progress", result.white_cells, result.target_white_cells);
  // Once a parasite is seen, only the white cells say when to stop.
  const byFields = result.outcome !== "parasites_confirmed";
  showText("standing-fields", byFields && _("{count} of {target} fields", { count: result.fields, target: result.target_fields }));
  bar("field-progress", result.fields, result.target_fields).hidden = !byFields;
}

changes.addEventListener("slide", () => {
  const { id, sample_id: sample, film, by_eye: byEye, result, voided, set_aside: setAside, workable } = state.slide;
  byId("slide").hidden = false;
  byId("slide").dataset.outcome = voided || setAside ? "void" : result.outcome;
  byId("steps").hidden = !workable && state.tab === "result";
  for (const tab of ["capture", "review"]) byId(tab).hidden = tab !== state.tab || byEye;
  byId("slide").dataset.film = film;
  byId("tab-review").hidden = byEye;
  setText("tab-capture", byEye ? _("Count") : _("Capture"));
  setText("film", filmName(state.slide));
  for (const tab of ["capture", "review", "result"]) {
    byId(`tab-${tab}`).href = `#slide/${id}/${tab}`;
    byId(`tab-${tab}`).ariaCurrent = tab === state.tab ? "step" : null;
  }
  setText("sample", sample);
  setText("to-review", isOpen() && result.looks_left ? _("to do") : "");
  byId("drawn").hidden = !(result.drawn || (isOpen() && !byEye && state.status?.camera.name === "demo"));
  byId("standing").hidden = state.tab === "result";
  setText("standing-outcome", voided ? _("Void") : result.headline);
  showProgress(state.slide);
  showText("warning", !voided && result.warning);

  setText("headline", result.headline);
  setText("advice", result.advice);
  setText("limit", result.limit);
  byId("naming").hidden = !(isOpen() && result.outcome === "parasites_confirmed");
  if (!byId("species").inert) fillEntry(byId("species"), state.slide);
  byId("report").href = `/slides/${id}/report`;
  byId("finish").hidden = !isOpen();
  byId("next-slide").hidden = isOpen();
  setText("other-film", film === "thick" ? _("Read this sample's thin film") : _("Read this sample's thick film"));
});

byId("other-film").onclick = () => prepareOtherFilm(state.slide);

byId("species").onchange = reporting(async ({ target }) => {
  const { name } = target;
  byId("species").inert = true; // A second tap must build on what the first one saved.
  try {
    await change(`/api/slides/${state.slideId}/species`, { [name]: readEntry(byId("species"))[name], seen: { [name]: state.slide[name] } });
  } finally {
    byId("species").inert = false;
    fillEntry(byId("species"), state.slide);
    target.focus();
  }
});

byId("finish").onclick = reporting(async () => {
  if (uploadsLeft()) {
    // The result will have changed by then, so the operator reads it and decides again.
    showText("finish-message", _("Not finished: pictures still to upload: {count}. Wait for them.", { count: uploadsLeft() }));
    await uploadsDone();
    return showText("finish-message", _("The uploads are done. Check the review and the result, then finish."));
  }
  if (pressesLeft()) return showText("finish-message", _("Presses not saved yet: {count}.", { count: pressesLeft() }));
  showText("finish-message", "");
  const { outcome, parasites, gametocytes, unsure, judged, white_cells, count_complete: complete, looks_left: left } = state.slide.result;
  if (left && !confirm(_("The review is not complete, so the result is less sure. Finish all the same?"))) return;
  if ((outcome === "too_few_cells" || (!left && complete === false)) && !confirm(_("The target count is not reached. Finish all the same?"))) return;
  await change(`/api/slides/${state.slideId}/finish`, { seen: { outcome, parasites, gametocytes, unsure, judged, white_cells } });
});
addEventListener("hashchange", () => showText("finish-message", ""));
