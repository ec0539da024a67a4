// Checking a thick film's white cells, field after field. They are what the parasites are divided by.

import { FILMS, REACH, whiteCircle } from "./films.js";
import { SETTLE, unsettle } from "./guard.js";
import { kept } from "./kept.js";
import { _ } from "./language.js";
import { allSaved, save } from "./outbox.js";
import { byId, element, get, pause, reporting, say, setText } from "./page.js";
import { changes, isOpen, state } from "./state.js";

let open = null; // The field, its picture's size, its cells as they now stand, and the keyboard's cursor.
let asked = 0;

const standing = () => open.cells.filter(({ struck }) => !struck);

function draw() {
  const { cells, diameter, cursor } = open;
  const pointer = cursor ? [element("rect", { x: cursor.x - diameter / 4, y: cursor.y - diameter / 4, width: diameter / 2, height: diameter / 2 })] : [];
  const svg = byId("white-picture").firstChild;
  svg.replaceChildren(svg.firstChild, ...cells.map((cell) => whiteCircle(cell, diameter)), ...pointer);
  setText("white-confirm-text", _("Confirm: {count} white {count:cell|cells}", { count: standing().length }));
}

const correctionsName = () => `white cells ${open.field.id}`;

export async function openWhiteCells(field) {
  byId("white-confirm").disabled = true;
  const { width, height, white_cells: cells, white_cell_diameter: diameter } = await get(`/api/fields/${field.id}`);
  open = { field, width, height, cells, diameter, cursor: null };
  open.seen = standing().length;
  Object.assign(open, kept.get(correctionsName()));
  setText("white-title", `${_("Field {number}", field)}: ${_("White cells")}`);
  say("white-message", _("Tap a circle that holds no white cell, and any white cell that has no circle."));
  // A field whose picture never arrived must not be confirmed unseen.
  const image = element("image", { href: `/fields/${field.id}.jpg?light=even`, width, height });
  image.addEventListener("load", () => pause(SETTLE).then(() => image.isConnected && (byId("white-confirm").disabled = false)));
  byId("white-picture").replaceChildren(element("svg", { viewBox: `0 0 ${width} ${height}` }, image));
  unsettle(byId("white-picture"));
  draw();
  if (!byId("white-dialog").open) byId("white-dialog").showModal();
  byId("white-picture").focus();
}

function toggle({ x, y }) {
  if (open.isSent) return;
  const gap = (cell) => Math.hypot(cell.x - x, cell.y - y);
  const [cell] = open.cells.filter((one) => gap(one) < REACH * open.diameter).sort((a, b) => gap(a) - gap(b));
  if (cell?.added) open.cells.splice(open.cells.indexOf(cell), 1);
  else if (cell) cell.struck = !cell.struck;
  else if (x >= 0 && x <= open.width && y >= 0 && y <= open.height) open.cells.push({ x, y, added: true });
  kept.set(correctionsName(), { cells: open.cells, seen: open.seen });
  draw();
}

async function checkNextField() {
  await allSaved();
  const { next } = await FILMS.thick.checks(state.slideId);
  await (next ? openWhiteCells(next) : byId("white-dialog").close());
}

async function confirmField() {
  if (byId("white-confirm").disabled) return;
  const sent = Object.assign(open, { isSent: true });
  const isShown = () => open === sent && byId("white-dialog").open;
  const saving = save(`/api/fields/${sent.field.id}/white-cells`, { points: standing().map(({ x, y }) => [x, y]), seen: sent.seen }, byId("white-title").textContent);
  kept.drop(correctionsName());
  byId("white-confirm").disabled = true;
  say("white-message", _("Saving…"));
  const refusal = await saving.catch((error) => error);
  if (!isShown()) return;
  await (refusal ? openWhiteCells(sent.field) : checkNextField());
  if (refusal) say("white-message", refusal.message, true);
}

byId("white-picture").onclick = reporting(({ clientX, clientY, timeStamp }) => {
  const { tap } = open;
  open.tap = { clientX, clientY, timeStamp };
  // Different cells are tapped in quick runs, so only a second tap on one spot is a double tap.
  if (tap && timeStamp - tap.timeStamp < SETTLE && Math.hypot(clientX - tap.clientX, clientY - tap.clientY) < 10) return;
  toggle(new DOMPoint(clientX, clientY).matrixTransform(byId("white-picture").firstChild.getScreenCTM().inverse()));
});
byId("white-picture").onkeydown = reporting((event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step && event.key !== " " && event.key !== "Enter") return;
  event.preventDefault();
  if (event.key === "Enter") return event.repeat || confirmField();
  const { x, y } = (open.cursor ??= { x: open.width / 2, y: open.height / 2 });
  if (!step) return event.repeat || toggle(open.cursor);
  const moved = (from, way, size) => Math.max(0, Math.min(size, from + (way * open.diameter) / 2));
  open.cursor = { x: moved(x, step[0], open.width), y: moved(y, step[1], open.height) };
  draw();
});
byId("white-confirm").onclick = reporting(confirmField);
byId("white-zoom").onclick = () => (byId("white-zoom").ariaPressed = byId("white-picture").classList.toggle("zoomed"));
byId("check-white").onclick = reporting(checkNextField);

changes.addEventListener("slide", reporting(async () => {
  const turn = ++asked;
  if (state.tab !== "review") return (byId("white-cells").hidden = true);
  const { fields, unchecked } = await FILMS[state.slide.film].checks(state.slideId);
  if (turn !== asked) return;
  byId("white-cells").hidden = !fields;
  byId("check-white").hidden = !(unchecked && isOpen());
  setText("white-progress", _("Fields checked: {count} of {all}.", { count: fields - unchecked, all: fields }));
}));
