// The slide's heading, its running result, and finishing it.

import { byId, listTerms, number, reporting, setText, showText } from "./page.js";
import { change, changes, isOpen, state } from "./state.js";
import { uploadsDone, uploadsLeft } from "./uploads.js";

changes.addEventListener("slide", () => {
  const { id, sample_id: sample, operator, notes, result } = state.slide;
  byId("slide").hidden = false;
  byId("slide").dataset.outcome = result.outcome;
  for (const tab of ["capture", "review", "result"]) {
    byId(tab).hidden = tab !== state.tab;
    byId(`tab-${tab}`).href = `#slide/${id}/${tab}`;
    byId(`tab-${tab}`).ariaCurrent = tab === state.tab ? "step" : null;
  }
  setText("sample", sample);
  setText("to-review", isOpen() && result.looks_left ? "to do" : "");
  byId("drawn").hidden = !(result.drawn || (isOpen() && state.status?.camera.name === "demo"));
  byId("standing").hidden = state.tab === "result";
  setText("standing-outcome", result.headline);
  setText("standing-count", `${number(result.cells)} of ${number(result.target_cells)} cells`);
  Object.assign(byId("progress"), { max: result.target_cells, value: result.cells });
  showText("warning", result.warning);

  setText("headline", result.headline);
  setText("advice", result.advice);
  setText("limit", result.limit);
  listTerms("figures", [...result.figures, ["Operator", operator], ["Notes", notes]].filter(([, value]) => value));
  byId("report").href = `/slides/${id}/report`;
  byId("finish").hidden = !isOpen();
  byId("reopen").hidden = byId("next-slide").hidden = isOpen();
});

byId("finish").onclick = reporting(async () => {
  if (uploadsLeft()) {
    // The result will have changed by then, so the operator reads it and decides again.
    showText("finish-message", `Not finished: pictures still to upload: ${uploadsLeft()}. Wait for them.`);
    await uploadsDone();
    return showText("finish-message", "The uploads are done. Check the review and the result, then finish.");
  }
  showText("finish-message", "");
  const { outcome, looks_left: left } = state.slide.result;
  if (left && !confirm("The review is not complete, so the result is less sure. Finish all the same?")) return;
  if (outcome === "too_few_cells" && !confirm("The target count is not reached. Finish all the same?")) return;
  await change(`/api/slides/${state.slideId}/finish`);
});
byId("reopen").onclick = reporting(() => change(`/api/slides/${state.slideId}/reopen`));
addEventListener("hashchange", () => showText("finish-message", ""));
