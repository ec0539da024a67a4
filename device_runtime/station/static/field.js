// A field with its overlay, and the dialog in which the operator marks a cell or discards it.

import { byId, element, get, reporting, say, setText } from "./page.js";
import { change, isOpen, state } from "./state.js";

const cellMaps = new Map();
let open = null; // The dialog's field, its cells, and the point chosen in it.

async function cellsOf(fieldId) {
  if (!cellMaps.has(fieldId)) {
    const cells = await get(`/api/fields/${fieldId}`);
    if (cellMaps.size > 20) cellMaps.clear();
    cellMaps.set(fieldId, cells);
  }
  return cellMaps.get(fieldId);
}

/** With `around`, a mark, only its surroundings are shown. `ring` circles a point. */
export async function drawField(id, fieldId, { around, ring } = {}) {
  const holder = byId(id);
  const marks = around ? [around] : state.slide.marks.filter((mark) => mark.field_id === fieldId);
  const wanted = JSON.stringify([fieldId, marks, ring]);
  if (holder.dataset.shows === wanted) return;
  holder.dataset.shows = wanted;
  const { width, height, outlines } = await cellsOf(fieldId).catch((error) => {
    delete holder.dataset.shows;
    throw error;
  });
  if (holder.dataset.shows !== wanted) return;
  let viewBox = `0 0 ${width} ${height}`;
  if (around) {
    const side = Math.min(width, height, 7 * around.diameter);
    const start = (centre, size) => Math.max(0, Math.min(size - side, centre - side / 2));
    viewBox = `${start(around.x, width)} ${start(around.y, height)} ${side} ${side}`;
  }
  const square = ({ x, y, diameter: size, verdict }) =>
    element("rect", { x: x - 0.7 * size, y: y - 0.7 * size, width: 1.4 * size, height: 1.4 * size, class: verdict });
  holder.replaceChildren(element(
    "svg",
    { viewBox, role: "img", "aria-label": "The field, with a square on each flagged cell" },
    element("image", { href: `/fields/${fieldId}.jpg`, width, height }),
    ...(around ? [] : outlines.map((points) => element("polygon", { points: points.join(" ") }))),
    ...marks.map(square),
    ...(ring ? [element("circle", { cx: ring[0], cy: ring[1], r: 48 })] : []),
  ));
}

export async function openField(field) {
  open = { field, cells: await cellsOf(field.id), point: null };
  setText("field-title", `Field ${field.number}: ${field.cell_count} cells`);
  setText("discard", field.discarded ? "Count this field again" : "Discard this field");
  byId("field-actions").hidden = !isOpen();
  say("field-message", isOpen() && !field.discarded ? "Did the model miss a parasite? Choose its cell." : "");
  await choose(null);
  byId("field-dialog").showModal();
}

function choose(point) {
  open.point = point;
  for (const button of byId("field-actions").querySelectorAll("[data-verdict]")) button.disabled = !point;
  return drawField("field-picture", open.field.id, { ring: point });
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
  const [nearest] = open.cells.centres.filter(ahead).sort((a, b) => distance(from, a) - distance(from, b));
  return choose(nearest || open.point);
});

byId("zoom").onclick = () => (byId("zoom").ariaPressed = byId("field-picture").classList.toggle("zoomed"));

async function saveInDialog(path, body) {
  try {
    await change(`/api/fields/${open.field.id}/${path}`, body);
    return true;
  } catch (error) {
    say("field-message", error.message, true);
    return false;
  }
}

byId("field-actions").onclick = reporting(async ({ target }) => {
  if (target.dataset.verdict) {
    const [x, y] = open.point;
    if (!(await saveInDialog("marks", { x, y, verdict: target.dataset.verdict }))) return;
    say("field-message", "Saved. You can change it under Review.");
    await choose(null);
  } else if (target.id === "discard") {
    const standing = state.slide.marks.some((mark) => mark.field_id === open.field.id && mark.verdict !== "not_parasite");
    if (standing && !confirm("This field has flagged or confirmed cells. Leave them out of the result?")) return;
    if (await saveInDialog("discard", { discarded: !open.field.discarded })) byId("field-dialog").close();
  }
});
