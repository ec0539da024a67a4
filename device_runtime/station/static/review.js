// The review: a page of cells, on which the operator taps the parasites and then confirms once.

import { VERDICTS, closeUp, openCell, verdictOfKey } from "./cell.js";
import { byId, element, get, isShortcut, number, pause, post, reporting, setText } from "./page.js";
import { change, changes, isOpen, reloadSlide, state } from "./state.js";

const LEAST_LOOK = 700; // Milliseconds in which a second tap must not confirm a page not yet seen.
const CELLS_A_PAGE = 24;
const taps = new Map(); // By mark id. Nothing in it is saved until its page is confirmed.
let page = null;
let chosen = 0;
let asked = 0;

const path = (action = "") => `/api/slides/${state.slideId}/review${action}`;
const verdictOf = (cell) => taps.get(cell.id) || cell.verdict || "not_parasite";
const tiles = () => byId("grid").children;

function tile(cell, index) {
  const onclick = () => give(index, verdictOf(cell) === "not_parasite" ? "parasite" : "not_parasite");
  return element("button", { "data-mark": cell.id, onclick, onfocus: () => choose(index) }, closeUp(cell), element("span"));
}

function paint() {
  page.cells.forEach((cell, index) => {
    const [button, verdict] = [tiles()[index], verdictOf(cell)];
    const tapped = verdict !== "not_parasite";
    button.className = verdict;
    button.tabIndex = index === chosen ? 0 : -1;
    button.setAttribute("aria-pressed", tapped);
    button.setAttribute("aria-current", index === chosen);
    button.lastChild.textContent = !tapped ? "" : cell.verdict && !taps.has(cell.id) ? "Look again" : VERDICTS[verdict];
  });
  const count = page.cells.filter((cell) => verdictOf(cell) !== "not_parasite").length;
  setText("confirm-text", count ? `Confirm: ${count} marked` : "Confirm: no parasites");
}

function choose(index) {
  chosen = index;
  if (page.cells[index]) byId("enlargement").src = tiles()[index].firstChild.src;
  paint();
}

function give(index, verdict) {
  taps.set(page.cells[index].id, verdict);
  choose(index);
}

function markedTile(mark) {
  const save = (verdict) => change(`/api/marks/${mark.id}`, { verdict }).then(load);
  const onclick = reporting(() => openCell(mark, mark.verdict, isOpen() && save, load));
  return element("button", { class: mark.verdict, onclick }, closeUp(mark, "lazy"), element("span", {}, VERDICTS[mark.verdict]));
}

function progressText() {
  const more = Math.ceil(Math.max(0, page.looks_left - page.cells.length) / CELLS_A_PAGE);
  const found = page.marked.some(({ verdict }) => verdict !== "unsure");
  const current = page.pages_done + 1;
  return `Page ${current} of ${found ? `up to ${current + more}` : `${current + more}, if all are clean`}`;
}

function endText() {
  const { cells, judged, looks_left: left } = state.slide.result;
  if (!isOpen()) return left ? "The slide was finished before its review was complete." : "The slide is finished.";
  return cells ? `The review is complete: ${number(judged)} cells judged.` : "Capture some fields first.";
}

async function show(next) {
  const isNew = String(next.cells.map(({ id }) => id)) !== String(page?.cells.map(({ id }) => id));
  const hadFocus = byId("review").contains(document.activeElement) || document.activeElement === document.body;
  page = next;
  Object.assign(byId("judging"), { hidden: !page.cells.length, inert: false });
  byId("review-end").hidden = page.cells.length > 0;
  byId("look-again").hidden = !page.cells.some((cell) => cell.verdict);
  byId("undo").hidden = !(isOpen() && page.pages_done);
  byId("further").hidden = !(isOpen() && page.unjudged && !page.cells.length);
  byId("marked-cells").hidden = !page.marked.length;
  byId("to-result").href = `#slide/${state.slideId}/result`;
  setText("to-result", page.cells.length && page.looks_left ? "Stop here" : "See the result");
  byId("to-result").classList.toggle("primary", !page.cells.length);
  setText("review-end", endText());
  setText("page-title", progressText());
  const { judged } = state.slide.result;
  Object.assign(byId("review-progress"), { max: judged + Math.max(page.looks_left, page.cells.length, 1), value: judged });
  const marked = JSON.stringify(page.marked);
  if (byId("marked").dataset.shows !== marked) byId("marked").replaceChildren(...page.marked.map(markedTile));
  byId("marked").dataset.shows = marked;
  if (!isNew) return paint();

  byId("grid").replaceChildren(...page.cells.map(tile));
  choose(0);
  if (hadFocus) (tiles()[0] || byId("to-result")).focus({ preventScroll: true });
  if (page.pages_done) byId("review").scrollIntoView();
  await allowConfirming();
}

/** A cell whose picture never arrived must not be dismissed unseen. */
async function allowConfirming() {
  const pictures = [...byId("grid").querySelectorAll("img")];
  byId("confirm-page").disabled = true;
  const loaded = await Promise.allSettled([pause(LEAST_LOOK), ...pictures.map((picture) => picture.decode())]);
  if (!pictures[0]?.isConnected) return;
  if (loaded.some(({ status }) => status === "rejected")) throw new Error("Some cells did not load. Reload this page.");
  byId("confirm-page").disabled = false;
}

async function load() {
  const turn = ++asked;
  const next = await get(path());
  if (turn === asked && state.tab === "review") await show(next);
}

async function act(action) {
  const { undone = {} } = await post(path(action));
  for (const [id, verdict] of Object.entries(undone)) taps.set(Number(id), verdict);
  page = null;
  byId("judging").inert = true;
  await reloadSlide();
}

async function confirmPage() {
  if (byId("confirm-page").disabled || !page.cells.length) return;
  byId("confirm-page").disabled = byId("judging").inert = true;
  const { cells } = page;
  const verdicts = Object.fromEntries(cells.map((cell) => [cell.id, verdictOf(cell)]));
  try {
    await post(path(), { verdicts });
    for (const { id } of cells) taps.delete(id);
  } finally {
    page = null;
    await reloadSlide();
  }
}

const enlarge = () => openCell(page.cells[chosen], verdictOf(page.cells[chosen]), (verdict) => give(chosen, verdict));

// With no page in hand, each fresh look at the slide loads one.
// Fields may arrive while a page is being read, and it must not change under the operator's finger.
changes.addEventListener("slide", reporting(() => {
  if (state.tab !== "review") page = null;
  else if (!page?.cells.length || !isOpen()) return load();
}));
addEventListener("hashchange", () => {
  page = null;
  byId("judging").hidden = byId("marked-cells").hidden = true;
});

byId("confirm-page").onclick = reporting(confirmPage);
byId("enlarge").onclick = reporting(enlarge);
byId("undo").onclick = reporting(() => act("/undo"));
byId("further").onclick = reporting(() => act("/further"));
addEventListener("keydown", reporting((event) => {
  if (state.tab !== "review" || !page || !isShortcut(event)) return;
  if (event.code === "KeyU" && !event.repeat && !byId("undo").hidden) return act("/undo");
  if (!page.cells.length || byId("judging").inert) return;
  const columns = getComputedStyle(byId("grid")).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const confirms = event.key === "Enter" && byId("grid").contains(event.target);
  if (step || confirms) event.preventDefault();
  if (step) return tiles()[chosen + step]?.focus();
  if (event.repeat) return;
  if (confirms) return confirmPage();
  if (event.code === "KeyE") return enlarge();
  if (verdictOfKey(event)) give(chosen, verdictOfKey(event));
}));
