// The live view, its focus meter, capturing, and the list of fields.

import { drawField, openField } from "./field.js";
import { fieldText } from "./films.js";
import { isScanning, stopStage } from "./hands_free.js";
import { _ } from "./language.js";
import { showLive } from "./live.js";
import { byId, element, isShortcut, pause, post, reporting, say, setText, showText } from "./page.js";
import { change, changes, isOpen, reloadSlide, state } from "./state.js";

const PEAK_MEMORY = 8000; // Milliseconds: about one pass of the focus knob.
let readings = [];
let wasHandsFree = false;

const isCapturing = () => state.tab === "capture" && isOpen() && !state.slide.by_eye;
const slidePath = (action) => `/api/slides/${state.slideId}/${action}`;

function showFocus(level) {
  if (level === null) return;
  const now = performance.now();
  readings = [...readings.filter(([time]) => now - time < PEAK_MEMORY), [now, level]];
  byId("focus").value = level;
  setText("focus-text", _("{level} (best {best})", { level, best: Math.max(...readings.map(([, value]) => value)) }));
}

async function showLiveView() {
  for (; ; await pause(state.status?.hands_free ? 80 : 200)) {
    if (!isCapturing() || document.hidden || !state.status) continue;
    if (state.status.camera.problem) byId("live").hidden = true;
    else showFocus(await showLive(byId("live")));
  }
}

function clearMessage() {
  say("capture-message", "");
  byId("leftovers").hidden = true;
}

const capture = reporting(async () => {
  say("capture-message", _("Screening…"));
  try {
    const field = await change(slidePath("capture"));
    const text = field.reason ? `✕ ${_("Not counted: {reason}.", field)}` : `✓ ${_("Field {number} saved: {cells}.", { ...field, cells: fieldText(field) })}`;
    say("capture-message", text, Boolean(field.reason));
  } catch (error) {
    const isQuestion = Boolean(error.answer?.leftovers);
    say("capture-message", isQuestion ? error.message : `✕ ${_("Not captured.")}`, true);
    byId("leftovers").hidden = !isQuestion;
    if (!isQuestion) throw error;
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
  wasHandsFree = state.status?.hands_free; // Its fields come too fast to look at.
  const last = !wasHandsFree && newestFirst.find((field) => !field.reason && !field.discarded);
  byId("camera").hidden = !isOpen();
  byId("fields").replaceChildren(...newestFirst.map(fieldRow));
  byId("older-fields").hidden = !(newestFirst.at(-1)?.number > 1);
  byId("no-fields").hidden = newestFirst.length > 0;
  byId("last-field").hidden = !last;
  byId("last-field").onclick = reporting(() => openField(last));
  if (last) await drawField("last-field", last.id);
}));

changes.addEventListener("status", () => {
  const { camera } = state.status;
  showText("camera-problem", camera.problem && _("No picture: {problem}.", camera));
  showText("camera-file", camera.file);
  if (wasHandsFree && !state.status.hands_free && isCapturing()) reporting(reloadSlide)();
});

addEventListener("hashchange", clearMessage);
byId("capture-button").onclick = capture;
for (const [id, use] of [["use-leftovers", true], ["pass-leftovers", false]]) {
  byId(id).onclick = reporting(() => post(slidePath("leftovers"), { use }).then(clearMessage));
}
byId("older-fields").onclick = reporting(() => {
  state.fieldsListed *= 4;
  return reloadSlide();
});

// A foot pedal sends the space bar, which must capture whichever button has the focus, or stop a scan.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (event.key !== " " || !isCapturing() || !isShortcut(event)) return;
    event.preventDefault();
    if (type === "keydown" && !event.repeat) (isScanning() ? reporting(stopStage) : capture)(event);
  });
}
showLiveView();
