// A field with its overlay, and the dialog in which the operator marks a cell or discards it.

import { drawingOf, fieldText } from "./films.js";
import { _ } from "./language.js";
import { save } from "./outbox.js";
import { byId, element, get, reporting, say, setText } from "./page.js";
import { isOpen, reloadSlide } from "./state.js";
import { openWhiteCells } from "./white_cells.js";

const FINGERTIP = 22; // Pixels of the screen.
let open = null; // The dialog's field, its cells, and the point and the mark chosen in it.
let drawings = 0;

const cellsOf = (fieldId) => get(`/api/fields/${fieldId}`);

/** With `around`, a mark, only its surroundings are shown. Returns the field's cells. */
export async function drawField(id, fieldId, { around } = {}) {
  const turn = (byId(id).dataset.turn = String(++drawings));
  const cells = await cellsOf(fieldId);
  if (byId(id).dataset.turn === turn) draw(byId(id), fieldId, cells, { around });
  return cells;
}

/** `ring` circles a point. */
function draw(holder, fieldId, cells, { around, ring }) {
  const [{ width, height }, { label, shapes, unit, least, radius }] = [cells, drawingOf(cells)];
  const marks = around ? [around] : cells.marks;
  const wanted = JSON.stringify([fieldId, marks, cells.repeats, ring, cells.white_cells]);
  if (holder.dataset.shows === wanted && holder.firstChild) return;
  holder.dataset.shows = wanted;
  let viewBox = `0 0 ${width} ${height}`;
  if (around) {
    const side = Math.min(width, height, 7 * unit(around));
    const start = (centre, size) => Math.max(0, Math.min(size - side, centre - side / 2));
    viewBox = `${start(around.x, width)} ${start(around.y, height)} ${side} ${side}`;
  }
  const square = ({ x, y, diameter, verdict }) => {
    const size = Math.max(diameter, least);
    return element("rect", { x: x - 0.7 * size, y: y - 0.7 * size, width: 1.4 * size, height: 1.4 * size, class: verdict ?? "flagged" });
  };
  holder.replaceChildren(element(
    "svg",
    { viewBox, role: "img", "aria-label": label },
    // Beside the camera a field is shown as it was taken, since that is where poor light is mended.
    element("image", { href: `/fields/${fieldId}.jpg${holder.closest("dialog") ? "?light=even" : ""}`, width, height }),
    ...(around ? [] : shapes()),
    ...marks.map(square),
    ...(ring ? [element("circle", { class: "chosen", cx: ring[0], cy: ring[1], r: radius })] : []),
  ));
}

export async function openField(field) {
  open = { field, cells: await cellsOf(field.id), point: null, mark: null };
  setText("field-title", `${_("Field {number}", field)}: ${fieldText(field)}`);
  setText("discard", field.discarded ? _("Count this field again") : _("Discard this field"));
  byId("field-dialog").dataset.film = drawingOf(open.cells).film;
  byId("field-actions").hidden = !isOpen();
  byId("field-white").hidden = field.discarded;
  say("field-message", isOpen() && !field.discarded ? _("Choose a cell to mark it, or to change its mark.") : "");
  choose(null);
  byId("field-dialog").showModal();
}

function choose(point) {
  open.point = point;
  open.mark = point && open.cells.marks.find(({ x, y }) => distance(point, [x, y]) < 1);
  for (const button of byId("field-actions").querySelectorAll("[data-verdict]")) {
    button.disabled = !(button.dataset.verdict === "not_parasite" ? open.mark : point);
    button.ariaPressed = button.dataset.verdict === open.mark?.verdict;
  }
  byId("remove-mark").disabled = !open.mark?.removable;
  draw(byId("field-picture"), open.field.id, open.cells, { ring: point });
}

const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);
const nearestTo = (point, places) => places.sort((a, b) => distance(point, a) - distance(point, b))[0];
const markPlaces = () => open.cells.marks.map(({ x, y }) => [x, y]);

// A near miss means the nearest mark, or the nearest cell that is drawn.
byId("field-picture").onclick = reporting((event) => {
  const toPicture = byId("field-picture").firstChild.getScreenCTM().inverse();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
  const { targets, reach, missed } = drawingOf(open.cells);
  const nearest = nearestTo([x, y], [...markPlaces(), ...targets]);
  const isMeant = nearest && distance([x, y], nearest) < Math.max(reach, FINGERTIP * toPicture.a);
  say("field-message", isMeant ? "" : missed);
  choose(isMeant ? nearest : [x, y]);
});

byId("field-picture").onkeydown = reporting((event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  const from = open.point || [open.cells.width / 2, open.cells.height / 2];
  const ahead = (to) => (to[0] - from[0]) * step[0] + (to[1] - from[1]) * step[1] > 0.7 * distance(from, to);
  return choose(nearestTo(from, [...open.cells.centres, ...markPlaces()].filter(ahead)) || open.point);
});

byId("zoom").onclick = () => (byId("zoom").ariaPressed = byId("field-picture").classList.toggle("zoomed"));

/** Returns whether it was saved, with this field still on the screen. */
async function saveInDialog(button, path, body, done) {
  const shown = open;
  const seen = Object.fromEntries(shown.cells.marks.map(({ id, verdict }) => [id, verdict]));
  const saving = save(path, { ...body, seen }, `${_("Field {number}", shown.field)}: ${button.textContent}`);
  choose(null);
  say("field-message", _("Saving…"));
  const refusal = await saving.catch((error) => error);
  await Promise.allSettled([cellsOf(shown.field.id).then((cells) => (shown.cells = cells)), reloadSlide()]);
  if (open !== shown) return false;
  choose(open.point);
  say("field-message", refusal?.message ?? done, Boolean(refusal));
  return !refusal;
}

byId("field-actions").onclick = reporting(async ({ target }) => {
  const { field, point, mark, cells } = open;
  const { verdict } = target.dataset;
  if (verdict) {
    const [path, place] = mark ? [`/api/marks/${mark.id}`] : [`/api/fields/${field.id}/marks`, { x: point[0], y: point[1] }];
    await saveInDialog(target, path, { ...place, verdict }, _("Saved. You can change it under Review."));
  } else if (target.id === "remove-mark") {
    await saveInDialog(target, `/api/marks/${mark.id}/remove`, {}, _("The mark is removed."));
  } else if (target.id === "field-white") {
    byId("field-dialog").close();
    await openWhiteCells(field);
  } else if (target.id === "discard") {
    const standing = !field.discarded && cells.marks.some((one) => one.verdict !== "not_parasite");
    if (standing && !confirm(_("This field has flagged or confirmed cells. Leave them out of the result?"))) return;
    if (await saveInDialog(target, `/api/fields/${field.id}/discard`, { discarded: !field.discarded }, "")) byId("field-dialog").close();
  }
});
