// One cell enlarged beside its surroundings, with every verdict on offer.

import { drawField } from "./field.js";
import { _ } from "./language.js";
import { byId, element, reporting, setText } from "./page.js";
import { change } from "./state.js";

export const VERDICTS = { parasite: _("Parasite"), gametocyte: _("Gametocyte"), not_parasite: _("Not a parasite"), unsure: _("Unsure") };
let open = null;

export const pictureOf = (cell) => cell.picture ?? `/marks/${cell.id}.jpg`;
export const closeUp = (mark, loading = "eager") =>
  element("img", { loading, src: pictureOf(mark), alt: _("Cell in field {number}", { number: mark.field_number }) });

/** By the key's place too, since some layouts need Shift for digits. */
export const verdictOfKey = (event) => Object.keys(VERDICTS)[(event.code.match(/^Digit(\d)/)?.[1] ?? event.key) - 1];

/** `judge` takes the verdict, and is false if none may be given. `removed` follows a removal. */
export async function openCell(mark, verdict, judge, removed) {
  open = { mark, judge, removed };
  setText("cell-title", _("Field {number}", { number: mark.field_number }));
  byId("cell-picture").src = pictureOf(mark);
  byId("cell-field").replaceChildren();
  for (const button of byId("verdicts").children) {
    button.disabled = !judge;
    button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
  }
  byId("remove-cell").hidden = true;
  byId("cell-dialog").showModal();
  const { marks } = await drawField("cell-field", mark.field_id, { around: mark });
  byId("remove-cell").hidden = !(judge && removed && marks.some(({ id, removable }) => id === mark.id && removable));
}

function decide(verdict) {
  if (!verdict || !open.judge) return;
  byId("cell-dialog").close();
  return open.judge(verdict);
}

byId("verdicts").onclick = reporting(({ target }) => decide(target.closest("button")?.dataset.verdict));
byId("cell-dialog").onkeydown = reporting((event) => {
  event.stopPropagation();
  return decide(verdictOfKey(event));
});
byId("remove-cell").onclick = reporting(async () => {
  byId("cell-dialog").close();
  await change(`/api/marks/${open.mark.id}/remove`, { seen: { [open.mark.id]: open.mark.verdict } }).finally(open.removed);
});
