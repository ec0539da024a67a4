// A field with its overlay, and the dialog in which the operator marks a cell or discards it.

import { _ } from "./language.js";
import { byId, element, fieldText, get, reporting, say, setText } from "./page.js";
import { change, isOpen } from "./state.js";
import { openWhiteCells, whiteCircle } from "./white_cells.js";

let open = null; // The dialog's field, its cells, and the point and the operator's mark chosen in it.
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
function draw(holder, fieldId, { width, height, outlines, repeats, marks: all, white_cells: white, white_cell_diameter: scale }, { around, ring }) {
  const marks = around ? [around] : all;
  const wanted = JSON.stringify([fieldId, marks, repeats, ring, white]);
  if (holder.dataset.shows === wanted && holder.firstChild) return;
  holder.dataset.shows = wanted;
  let viewBox = `0 0 ${width} ${height}`;
  if (around) {
    const side = Math.min(width, height, 7 * (scale ?? around.diameter));
    const start = (centre, size) => Math.max(0, Math.min(size - side, centre - side / 2));
    viewBox = `${start(around.x, width)} ${start(around.y, height)} ${side} ${side}`;
  }
  const square = ({ x, y, diameter, verdict }) => {
    const size = Math.max(diameter, 0.6 * (scale ?? 0));
    return element("rect", { x: x - 0.7 * size, y: y - 0.7 * size, width: 1.4 * size, height: 1.4 * size, class: verdict });
  };
  const outline = (points, cell) => element("polygon", { points: points.join(" "), class: repeats.includes(cell) ? "repeat" : "" });
  holder.replaceChildren(element(
    "svg",
    { viewBox, role: "img", "aria-label": white ? _("The field, with a circle round each white cell") : _("The field, with a square on each flagged cell") },
    element("image", { href: `/fields/${fieldId}.jpg`, width, height }),
    ...(around ? [] : white ? white.map((cell) => whiteCircle(cell, scale)) : outlines.map(outline)),
    ...marks.map(square),
    ...(ring ? [element("circle", { cx: ring[0], cy: ring[1], r: scale ? 0.4 * scale : 48 })] : []),
  ));
}

export async function openField(field) {
  open = { field, cells: await cellsOf(field.id), point: null, mark: null };
  setText("field-title", `${_("Field {number}", field)}: ${fieldText(field)}`);
  setText("discard", field.discarded ? _("Count this field again") : _("Discard this field"));
  byId("field-actions").hidden = !isOpen();
  byId("field-white").hidden = !open.cells.white_cells || field.discarded;
  say("field-message", isOpen() && !field.discarded ? _("Did the model miss a parasite? Choose its cell. Choose a mark of your own to remove it.") : "");
  choose(null);
  byId("field-dialog").showModal();
}

function choose(point) {
  open.point = point;
  for (const button of byId("field-actions").querySelectorAll("[data-verdict]")) button.disabled = !point;
  open.mark = point && open.cells.marks.find(({ x, y, diameter, removable }) => removable && distance(point, [x, y]) < 0.7 * Math.max(diameter, 0.6 * (open.cells.white_cell_diameter ?? 0)));
  byId("remove-mark").hidden = !open.mark;
  draw(byId("field-picture"), open.field.id, open.cells, { ring: point });
}

const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

byId("field-picture").onclick = reporting((event) => {
  const toPicture = byId("field-picture").firstChild.getScreenCTM().inverse();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toPicture);
  return choose([x, y]);
});

byId("field-picture").onkeydown = reporting((event) => {
  const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!step) return;
  event.preventDefault();
  const from = open.point || [open.cells.width / 2, open.cells.height / 2];
  const ahead = (to) => (to[0] - from[0]) * step[0] + (to[1] - from[1]) * step[1] > 0.7 * distance(from, to);
  const [nearest] = [...open.cells.centres, ...open.cells.marks.map(({ x, y }) => [x, y])].filter(ahead).sort((a, b) => distance(from, a) - distance(from, b));
  return choose(nearest || open.point);
});

byId("zoom").onclick = () => (byId("zoom").ariaPressed = byId("field-picture").classList.toggle("zoomed"));

async function saveInDialog(path, body) {
  const seen = Object.fromEntries(open.cells.marks.map(({ id, verdict }) => [id, verdict]));
  try {
    await change(path, { ...body, seen }).finally(async () => (open.cells = await cellsOf(open.field.id)));
    return true;
  } catch (error) {
    choose(null);
    say("field-message", error.message, true);
    return false;
  }
}

byId("field-actions").onclick = reporting(async ({ target }) => {
  if (target.dataset.verdict) {
    const [x, y] = open.point;
    if (!(await saveInDialog(`/api/fields/${open.field.id}/marks`, { x, y, verdict: target.dataset.verdict }))) return;
    say("field-message", _("Saved. You can change it under Review."));
    choose(null);
  } else if (target.id === "remove-mark") {
    if (!(await saveInDialog(`/api/marks/${open.mark.id}/remove`))) return;
    say("field-message", _("The mark is removed."));
    choose(null);
  } else if (target.id === "field-white") {
    byId("field-dialog").close();
    await openWhiteCells(open.field);
  } else if (target.id === "discard") {
    const standing = !open.field.discarded && open.cells.marks.some((mark) => mark.verdict !== "not_parasite");
    if (standing && !confirm(_("This field has flagged or confirmed cells. Leave them out of the result?"))) return;
    if (await saveInDialog(`/api/fields/${open.field.id}/discard`, { discarded: !open.field.discarded })) byId("field-dialog").close();
  }
});
