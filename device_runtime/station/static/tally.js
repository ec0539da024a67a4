// The tally counter. Keys show at once and are sent in order, again and again until they are saved.

import { _, number } from "./language.js";
import { byId, isShortcut, pause, post, reporting, setText, showText } from "./page.js";
import { changes, isOpen, reloadSlide, state } from "./state.js";

const SHORTCUTS = { 1: "p", 2: "g", 3: "w", Space: "f", KeyU: "u" };
const counts = new Map(); // By slide id: the keys that the station has `saved`, those `waiting`, and how many it `refused`.
let wasComplete = null;
let sound = null;

const isCounting = () => state.tab === "capture" && state.slide?.by_eye && isOpen();
export const pressesLeft = () => counts.get(state.slideId)?.waiting.length ?? 0;

function standingKeys() {
  const { saved, waiting } = counts.get(state.slideId);
  const keys = [];
  for (const key of saved + waiting) key === "u" ? keys.pop() : keys.push(key);
  return keys;
}

function paint() {
  if (!counts.has(state.slideId)) return;
  const keys = standingKeys();
  for (const button of byId("tally").querySelectorAll("button")) {
    button.disabled = !isOpen();
    button.querySelector("output")?.replaceChildren(number(keys.filter((key) => key === button.dataset.key).length));
  }
  byId("too-many").ariaPressed = keys.filter((key) => key === "m").length % 2 === 1;
  const { refused } = counts.get(state.slideId);
  showText("tally-refused", refused && _("Presses that the station refused, and did not count: {count}.", { count: refused }));
  setText("tally-saved", pressesLeft() ? _("Presses not saved yet: {count}.", { count: pressesLeft() }) : refused ? "" : _("Every press is saved."));
}

async function send(slideId, count) {
  while (count.waiting) {
    const keys = count.waiting;
    try {
      const { tally_keys: saved } = await post(`/api/slides/${slideId}/tally`, { after: count.saved.length, keys });
      Object.assign(count, { saved, waiting: count.waiting.slice(keys.length) });
    } catch (error) {
      if (!error.answer) {
        await pause(1000);
        continue;
      }
      Object.assign(count, { waiting: "", refused: count.refused + count.waiting.length });
      ring(220);
      paint();
      await reloadSlide();
      throw error;
    }
    paint();
    reloadSlide().catch(() => {}); // The page's own watch reports a station that does not answer.
  }
}

async function press(key) {
  if (!key || !isCounting()) return;
  const count = counts.get(state.slideId);
  const isIdle = !count.waiting;
  count.waiting += key;
  sound ??= new AudioContext();
  navigator.vibrate?.(key === "w" ? [15, 40, 15] : 15);
  paint();
  if (isIdle) await send(state.slideId, count);
}

/** The operator's eyes are at the microscope. */
function ring(pitch) {
  navigator.vibrate?.(400);
  const tone = new OscillatorNode(sound, { frequency: pitch });
  tone.connect(new GainNode(sound, { gain: 0.2 })).connect(sound.destination);
  tone.start();
  tone.stop(sound.currentTime + 0.4);
}

changes.addEventListener("slide", () => {
  const { id, by_eye: byEye, tally_keys: saved, result } = state.slide;
  byId("tally").hidden = !(byEye && state.tab === "capture");
  if (!byEye) return;
  if (!counts.has(id)) counts.set(id, { saved, waiting: "", refused: 0 });
  if (!pressesLeft() && saved.length > counts.get(id).saved.length) counts.get(id).saved = saved;
  if (result.count_complete && wasComplete === false && sound) ring(880);
  wasComplete = result.count_complete;
  setText("tally-step", result.next_step || _("The count is complete."));
  byId("tally-result").href = `#slide/${id}/result`;
  byId("tally-result").classList.toggle("primary", result.count_complete);
  paint();
});

// Two thumbs may be down at once, and a phone then makes a click of neither.
byId("tally-keys").onpointerdown = reporting((event) => event.button === 0 && press(event.target.closest("button")?.dataset.key));
byId("tally-keys").onclick = reporting((event) => !event.pointerType && !event.detail && press(event.target.closest("button")?.dataset.key));
byId("too-many").onclick = reporting(({ target }) => (target.ariaPressed === "true" || confirm(_("Record that you saw too many parasites to count?"))) && press("m"));
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    const key = SHORTCUTS[event.code.replace(/^(Digit|Numpad)/, "")];
    if (!key || !isCounting() || !isShortcut(event)) return;
    event.preventDefault();
    if (type === "keydown" && !event.repeat) reporting(() => press(key))(event);
  });
}
addEventListener("hashchange", () => (wasComplete = null));
addEventListener("beforeunload", (event) => [...counts.values()].some(({ waiting }) => waiting) && event.preventDefault());
