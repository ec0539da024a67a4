// The live view, its focus meter, capturing, and the list of fields.

import { drawField, openField } from "./field.js";
import { _ } from "./language.js";
import { byId, element, fieldText, isShortcut, pause, post, reporting, say, setText, showText } from "./page.js";
import { change, changes, isOpen, reloadSlide, state } from "./state.js";

const PEAK_MEMORY = 8000; // Milliseconds: about one pass of the focus knob.
let readings = [];
let handsFreeMessage = "";

const isCapturing = () => state.tab === "capture" && isOpen() && !state.slide.by_eye;
const slidePath = (action) => `/api/slides/${state.slideId}/${action}`;

function showFocus(level) {
  const now = performance.now();
  readings = [...readings.filter(([time]) => now - time < PEAK_MEMORY), [now, level]];
  byId("focus").value = level;
  setText("focus-text", _("{level} (best {best})", { level, best: Math.max(...readings.map(([, value]) => value)) }));
}

async function showLiveView() {
  for (const live = byId("live"); ; await pause(200)) {
    if (!isCapturing() || document.hidden) continue;
    try {
      if (state.status.camera.problem) throw new Error();
      const response = await fetch("/live.jpg", { signal: AbortSignal.timeout?.(5000) });
      if (!response.ok) throw new Error();
      const previous = live.src;
      live.src = URL.createObjectURL(await response.blob());
      URL.revokeObjectURL(previous);
      showFocus(Math.round(100 * response.headers.get("X-Focus")));
      live.hidden = false;
    } catch {
      live.hidden = true; // A frozen picture would pass for a live one.
    }
  }
}

const capture = reporting(async () => {
  say("capture-message", _("Screening…"));
  try {
    const field = await change(slidePath("capture"));
    const text = field.reason ? `✕ ${_("Not counted: {reason}.", field)}` : `✓ ${_("Field {number} saved: {cells}.", { ...field, cells: fieldText(field) })}`;
    say("capture-message", text, Boolean(field.reason));
  } catch (error) {
    say("capture-message", `✕ ${_("Not captured.")}`, true);
    throw error;
  }
});

function fieldRow(field) {
  const name = field.file_name ? [element("small", {}, element("bdi", {}, field.file_name))] : [];
  if (field.reason) return element("li", {}, element("div", {}, `✕ ${_("Field {number}", field)}: ${field.reason}`, ...name));
  const label = element("b", {}, `${field.discarded ? "–" : "✓"} ${_("Field {number}", field)}`);
  const text = field.discarded ? _("discarded") : fieldText(field);
  return element("li", {}, element("button", { onclick: reporting(() => openField(field)) }, label, `: ${text}`, ...name));
}

changes.addEventListener("slide", reporting(async () => {
  if (state.tab !== "capture") return;
  const newestFirst = [...state.slide.fields].reverse();
  const last = newestFirst.find((field) => !field.reason && !field.discarded);
  byId("camera").hidden = !isOpen();
  byId("fields").replaceChildren(...newestFirst.map(fieldRow));
  byId("older-fields").hidden = !(newestFirst.at(-1)?.number > 1);
  byId("no-fields").hidden = newestFirst.length > 0;
  byId("last-field").hidden = !last;
  byId("last-field").onclick = reporting(() => openField(last));
  if (last) await drawField("last-field", last.id);
}));

changes.addEventListener("status", () => {
  const { camera, hands_free: on, hands_free_message: message } = state.status;
  showText("camera-problem", camera.problem && _("No picture: {problem}.", camera));
  showText("camera-file", camera.file);
  byId("hands-free").checked = on;
  if (message !== handsFreeMessage) say("capture-message", message, on && Boolean(message));
  handsFreeMessage = message;
});

addEventListener("hashchange", () => say("capture-message", ""));
byId("capture-button").onclick = capture;
byId("hands-free").onchange = reporting(async ({ target }) => {
  const { on, message } = await post(slidePath("hands-free"), { on: target.checked });
  target.checked = on;
  say("capture-message", message);
});
byId("older-fields").onclick = reporting(() => {
  state.fieldsListed *= 4;
  return reloadSlide();
});

// A foot pedal sends the space bar, which must capture whichever button has the focus.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (event.key !== " " || !isCapturing() || !isShortcut(event)) return;
    event.preventDefault();
    if (type === "keydown" && !event.repeat) capture(event);
  });
}
byId("hands-free").onkeydown = ({ key, target }) => key === "Enter" && target.click();
showLiveView();
