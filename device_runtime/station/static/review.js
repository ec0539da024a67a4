// The operator's review: its pages, undoing one, and the cells marked so far.

import { VERDICTS, closeUp, openCell } from "./cell.js";
import { putPageDown, showPage, tap } from "./judging.js";
import { _ } from "./language.js";
import { byId, element, get, isShortcut, post, reporting, setText } from "./page.js";
import { change, changes, isOpen, reloadSlide, state } from "./state.js";

let page = null;
let asked = 0;

const path = (action = "") => `/api/slides/${state.slideId}/review${action}`;

function markedTile(mark) {
  const save = (verdict) => change(`/api/marks/${mark.id}`, { verdict, seen: { [mark.id]: mark.verdict } }).finally(load);
  const onclick = reporting(() => openCell(mark, mark.verdict, isOpen() && save, load));
  return element("button", { class: mark.verdict, onclick }, closeUp(mark, "lazy"), element("span", {}, VERDICTS[mark.verdict]));
}

function endText() {
  const { finished_at: finished, result: { cells, judged, looks_left: left } } = state.slide;
  if (finished) return left ? _("The slide was finished before its review was complete.") : _("The slide is finished.");
  if (!isOpen()) return "";
  return cells ? _("The review is complete: {count} cells judged.", { count: judged }) : _("Capture some fields first.");
}

async function show(next) {
  const hasEnded = !next.cells.length && !page;
  page = next;
  byId("review-end").hidden = page.cells.length > 0;
  byId("undo").hidden = !(isOpen() && page.pages_done);
  byId("further").hidden = !(isOpen() && page.unjudged && !page.cells.length);
  byId("marked-cells").hidden = !page.marked.length;
  byId("to-result").href = `#slide/${state.slideId}/result`;
  setText("to-result", page.cells.length && page.looks_left ? _("Stop here") : _("See the result"));
  byId("to-result").classList.toggle("primary", !page.cells.length);
  setText("review-end", endText());
  const marked = JSON.stringify(page.marked);
  if (byId("marked").dataset.shows !== marked) byId("marked").replaceChildren(...page.marked.map(markedTile));
  byId("marked").dataset.shows = marked;
  if (hasEnded) byId("to-result").focus();
  const found = page.marked.some(({ verdict }) => verdict !== "unsure");
  await showPage(byId("review"), { ...page, found, judged: state.slide.result.judged ?? 0 }, confirmPage);
}

async function load() {
  const turn = ++asked;
  const next = await get(path());
  if (turn === asked && state.tab === "review") await show(next);
}

/** Whether or not it is saved, the page that the station holds then is shown. */
async function turnPage(request) {
  putPageDown();
  try {
    await request();
  } finally {
    page = null;
    await reloadSlide();
  }
}

const confirmPage = (verdicts, seen, saved) => turnPage(() => post(path(), { verdicts, seen }).then(saved));

const undo = () => turnPage(async () => {
  const { undone } = await post(path("/undo"), { seen: { pages_done: page.pages_done } });
  for (const [id, verdict] of Object.entries(undone)) tap({ id }, verdict);
});

// With no page in hand, each fresh look at the slide loads one.
// Fields may arrive while a page is being read, and it must not change under the operator's finger.
changes.addEventListener("slide", reporting(() => {
  if (state.tab !== "review") page = null;
  else if (!page?.cells.length || !isOpen()) return load();
}));
addEventListener("hashchange", () => {
  page = null;
  byId("marked-cells").hidden = true;
});

byId("undo").onclick = reporting(() => page && undo());
byId("further").onclick = reporting(() => turnPage(() => post(path("/further"))));
addEventListener("keydown", reporting((event) => {
  const isUndo = event.code === "KeyU" && !event.repeat && isShortcut(event);
  if (isUndo && state.tab === "review" && page && !byId("undo").hidden) return undo();
}));
