// The slide's heading, its running result, naming its species, and finishing it.

import { fillEntry, readEntry } from "./entry.js";
import { FILMS, filmName } from "./films.js";
import { prepareOtherFilm } from "./home.js";
import { _ } from "./language.js";
import { allSaved, save, waiting } from "./outbox.js";
import { byId, reporting, setText, showText } from "./page.js";
import { marksInHand, reviewAddress } from "./review.js";
import { change, changes, isOpen, reloadSlide, state } from "./state.js";

function showProgress({ film, by_eye: byEye, result }) {
  const [count, target, words] = FILMS[film].progress(result);
  setText("standing-count", words);
  Object.assign(byId("progress"), { max: target, value: count });
  byId("standing").hidden = state.tab === "result" || byEye;
  showText("next-step", isOpen() && !byId("standing").hidden && [result.progress, result.next_step].filter(Boolean).join(" "));
}

changes.addEventListener("slide", () => {
  const { id, sample_id: sample, film, by_eye: byEye, result, voided, set_aside: setAside, workable } = state.slide;
  byId("slide").hidden = byId("slide-alerts").hidden = false;
  Object.assign(byId("slide").dataset, { film, outcome: voided || setAside ? "void" : result.outcome });
  byId("steps").hidden = !workable && state.tab === "result";
  for (const tab of ["capture", "review"]) byId(tab).hidden = tab !== state.tab || byEye;
  byId("tab-review").hidden = byEye;
  setText("tab-capture", byEye ? _("Count") : _("Capture"));
  setText("film", filmName(state.slide));
  for (const tab of ["capture", "review", "result"]) {
    byId(`tab-${tab}`).href = `#slide/${id}/${tab}`;
    byId(`tab-${tab}`).ariaCurrent = tab === state.tab ? "step" : null;
  }
  setText("sample", sample);
  setText("to-review", isOpen() && result.looks_left && result.helps !== "blood" ? _("to do") : "");
  byId("drawn").hidden = !(result.drawn || (isOpen() && !byEye && state.status?.camera.name === "demo"));
  setText("standing-outcome", voided ? _("Void") : result.headline);
  showProgress(state.slide);
  showText("warning", !voided && result.warning);

  setText("headline", result.headline);
  showText("summary", result.summary);
  setText("advice", result.advice);
  setText("limit", result.limit);
  byId("naming").hidden = !(isOpen() && result.outcome === "parasites_confirmed");
  if (!byId("species").inert) fillEntry(byId("species"), state.slide);
  byId("report").href = `/slides/${id}/report`;
  byId("parasites").href = `/slides/${id}/parasites`;
  byId("parasites").hidden = !(workable && !byEye && result.outcome === "parasites_confirmed");
  byId("finish").hidden = !isOpen();
  byId("next-slide").hidden = isOpen();
  setText("other-film", FILMS[film].other.offer);
});

byId("other-film").onclick = () => prepareOtherFilm(state.slide);

byId("species").onchange = reporting(async ({ target }) => {
  const { name } = target;
  byId("species").inert = true; // A second tap must build on what the first one saved.
  try {
    const named = { [name]: readEntry(byId("species"))[name], seen: { [name]: state.slide[name] } };
    await save(`/api/slides/${state.slideId}/species`, named, _("Species and stages")).finally(reloadSlide);
  } finally {
    byId("species").inert = false;
    if (state.slide) fillEntry(byId("species"), state.slide);
    target.focus();
  }
});

/** A result is neither finished nor printed while this phone holds work that it lacks. */
function holdsWork() {
  const count = waiting("taps").length + waiting("files").length;
  showText("finish-message", count && _("Wait: {count} {count:change is|changes are} not saved yet.", { count }));
  // The result will have changed by then, so the operator reads it and decides again.
  if (count) Promise.all([allSaved("taps"), allSaved("files")]).then(() => byId("finish-message").hidden || setText("finish-message", _("Everything is saved now. Check the review and the result.")));
  else if (isOpen() && marksInHand()) location.hash = reviewAddress();
  else return false;
  return true;
}

byId("report").onclick = () => !holdsWork();
byId("finish").onclick = reporting(async () => {
  if (holdsWork()) return;
  const { outcome, parasites, gametocytes, unsure, judged, white_cells, count_complete: complete, looks_left: left } = state.slide.result;
  if (left && !confirm(_("The review is not complete, so the result is less sure. Finish all the same?"))) return;
  if ((outcome === "too_few_cells" || (!left && complete === false)) && !confirm(_("The target count is not reached. Finish all the same?"))) return;
  await change(`/api/slides/${state.slideId}/finish`, { seen: { outcome, parasites, gametocytes, unsure, judged, white_cells } });
});
addEventListener("hashchange", () => showText("finish-message", ""));
