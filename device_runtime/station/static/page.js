// Talking to the station, and building the page. Text only ever enters it as text nodes.

import { _ } from "./language.js";

export const byId = (id) => document.getElementById(id);
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

export function element(tag, attributes = {}, ...children) {
  const drawn = ["svg", "image", "polygon", "rect", "circle", "line", "text", "title"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export function setText(id, text) {
  // Screen readers would repeat a live region that is rewritten with the same words.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function showText(id, text) {
  setText(id, text || "");
  byId(id).toggleAttribute("hidden", !text);
}

export function say(id, text, bad = false) {
  setText(id, text);
  byId(id).classList.toggle("bad", bad);
}

export function listTerms(id, pairs) {
  const rows = pairs.map(([term, value]) => [element("dt", {}, term), element("dd", { dir: "auto" }, value)]);
  byId(id).replaceChildren(...rows.flat());
}

/** A row of a list, which leads to the slide's result. */
export function slideLink({ id, sample_id: sample, outcome = "" }, words, detail) {
  const parts = [element("b", {}, element("bdi", {}, sample)), element("span", { class: "finding" }, words), element("small", {}, detail)];
  return element("li", {}, element("a", { href: `#slide/${id}/result`, "data-outcome": outcome }, ...parts));
}

export function localTime() {
  const east = -new Date().getTimezoneOffset();
  const offset = new Date(Math.abs(east) * 60000).toISOString().slice(11, 16);
  return new Date(Date.now() + east * 60000).toISOString().slice(0, 19) + (east < 0 ? "-" : "+") + offset;
}

/** How the station was last found. If a reading `wasMissed`, the page reads everything again. */
export const link = { isDown: false, isLocked: false, wasMissed: false };
/** The `latest` failure that the operator must hear of. */
export const faults = Object.assign(new EventTarget(), { latest: null });

export function showFault(error) {
  if (error === faults.latest) return;
  faults.latest = error;
  faults.dispatchEvent(new Event("change"));
}

function unanswered() {
  throw Object.assign(new Error(_("The station did not answer, so this may not be saved. Check, and try again.")), { isOutage: true });
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(unanswered);
  if (response.ok) return response.json().catch(unanswered);
  const { status } = response;
  const answer = await response.json().catch(() => ({}));
  const isOutage = status === 401 || (status > 500 && !answer.error);
  throw Object.assign(new Error(answer.error || _("The station refused ({status}).", { status })), { answer, status, isOutage });
}

export const get = (path) => ask(path, { signal: AbortSignal.timeout?.(15000) }).catch((error) => {
  link.wasMissed ||= error.isOutage;
  throw Object.assign(error, { isShown: error.isOutage });
});

/** For what must happen now or never, such as a capture. The operator's work goes through the outbox. */
export function post(path, body = {}, { headers: more, signal } = {}) {
  const isFile = body instanceof Blob;
  const headers = {
    "X-Smearkit": "1",
    "X-Browser-Time": localTime(),
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
    ...more,
  };
  return ask(path, { method: "POST", headers, signal, body: isFile ? body : JSON.stringify(body) });
}

/** Wraps an event handler so that a failure stays on the screen until the next action. */
export function reporting(action) {
  return async (...values) => {
    if (values[0]?.isTrusted) showFault(null);
    try {
      await action(...values);
    } catch (error) {
      if (!error.isShown) showFault(error);
    }
  };
}

/** Whether a key press is meant as a shortcut, and not as typing or a held-down pedal. */
export function isShortcut(event) {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=file])");
  const isUnseen = link.isLocked && byId("tally").hidden;
  return !(typing || isUnseen || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"));
}
