// A page of cells, on which a reader taps the parasites and then confirms once.

import { VERDICTS, closeUp, openCell, pictureOf, verdictOfKey } from "./cell.js";
import { _ } from "./language.js";
import { byId, element, isShortcut, pause, reporting, setText } from "./page.js";

const LEAST_LOOK = 700; // Milliseconds in which a second tap must not confirm a page not yet seen.
const CELLS_A_PAGE = 24;
const taps = new Map(); // By picture. Nothing in it is saved until its page is confirmed.
let cells = [];
let save = null;
let chosen = 0;

const verdictOf = (cell) => taps.get(pictureOf(cell)) || cell.verdict || "not_parasite";
const tiles = () => byId("grid").children;
export const tap = (cell, verdict) => taps.set(pictureOf(cell), verdict);

function tile(cell, index) {
  const onclick = () => give(index, verdictOf(cell) === "not_parasite" ? "parasite" : "not_parasite");
  return element("button", { "data-mark": cell.id, onclick, onfocus: () => choose(index) }, closeUp(cell), element("span"));
}

function paint() {
  cells.forEach((cell, index) => {
    const [button, verdict] = [tiles()[index], verdictOf(cell)];
    const tapped = verdict !== "not_parasite";
    button.className = verdict;
    button.tabIndex = index === chosen ? 0 : -1;
    button.setAttribute("aria-pressed", tapped);
    button.setAttribute("aria-current", index === chosen);
    button.lastChild.textContent = !tapped ? "" : cell.verdict && !taps.has(pictureOf(cell)) ? _("Look again") : VERDICTS[verdict];
  });
  const count = cells.filter((cell) => verdictOf(cell) !== "not_parasite").length;
  setText("confirm-text", count ? _("Confirm: {count} marked", { count }) : _("Confirm: no parasites"));
}

function choose(index) {
  chosen = index;
  if (cells[index]) byId("enlargement").src = tiles()[index].firstChild.src;
  paint();
}

function give(index, verdict) {
  if (!cells[index]) return; // A key can still press a tile of the page that was just put down.
  tap(cells[index], verdict);
  choose(index);
}

function title({ pages_done: done, looks_left: left, found }) {
  const values = { page: done + 1, last: done + 1 + Math.ceil(Math.max(0, left - cells.length) / CELLS_A_PAGE) };
  return found ? _("Page {page} of up to {last}", values) : _("Page {page} of {last}, if all are clean", values);
}

/** Shows `page` at the top of `holder`. `onConfirm` takes the verdicts and those that the cells had, by id, and what to call once they are saved. */
export async function showPage(holder, page, onConfirm) {
  const isNew = String(page.cells.map(pictureOf)) !== String(cells.map(pictureOf));
  const hadFocus = holder.contains(document.activeElement) || document.activeElement === document.body;
  [cells, save] = [page.cells, onConfirm];
  if (byId("judging").parentNode !== holder) holder.prepend(byId("judging"));
  Object.assign(byId("judging"), { hidden: !cells.length, inert: false });
  byId("look-again").hidden = !cells.some((cell) => cell.verdict);
  setText("page-title", title(page));
  Object.assign(byId("review-progress"), { max: page.judged + Math.max(page.looks_left, cells.length, 1), value: page.judged });
  if (!isNew) return paint();

  byId("grid").replaceChildren(...cells.map(tile));
  choose(0);
  if (hadFocus) tiles()[0]?.focus({ preventScroll: true });
  if (page.pages_done) holder.scrollIntoView();
  await allowConfirming();
}

/** Until the next page is shown, nothing on this one can be changed. */
export function putPageDown() {
  cells = [];
  byId("confirm-page").disabled = byId("judging").inert = true;
}

/** A cell whose picture never arrived must not be dismissed unseen. */
async function allowConfirming() {
  const pictures = [...byId("grid").querySelectorAll("img")];
  byId("confirm-page").disabled = true;
  const loaded = await Promise.allSettled([pause(LEAST_LOOK), ...pictures.map((picture) => picture.decode())]);
  if (!pictures[0]?.isConnected) return;
  if (loaded.some(({ status }) => status === "rejected")) throw new Error(_("Some cells did not load. Reload this page."));
  byId("confirm-page").disabled = false;
}

async function confirmPage() {
  if (byId("confirm-page").disabled || !cells.length) return;
  const shown = cells;
  const byCell = (valueOf) => Object.fromEntries(shown.map((cell) => [cell.id, valueOf(cell)]));
  putPageDown();
  await save(byCell(verdictOf), byCell((cell) => cell.verdict), () => shown.forEach((cell) => taps.delete(pictureOf(cell))));
}

const enlarge = () => openCell(cells[chosen], verdictOf(cells[chosen]), (verdict) => give(chosen, verdict));

addEventListener("hashchange", () => {
  putPageDown();
  byId("judging").hidden = true;
});
byId("confirm-page").onclick = reporting(confirmPage);
byId("enlarge").onclick = reporting(enlarge);
addEventListener("keydown", reporting((event) => {
  if (!cells.length || !isShortcut(event)) return;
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
