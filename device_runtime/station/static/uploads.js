// Uploading many pictures, one after another, with a lasting line for each.

import { _ } from "./language.js";
import { byId, element, fieldText, post, reporting, setText } from "./page.js";
import { changes, reloadSlide, state } from "./state.js";

const uploads = [];
let queue = Promise.resolve();

export const uploadsLeft = () => uploads.filter(({ counted }) => counted === null).length;
export const uploadsDone = () => queue;

function showProgress() {
  const mine = uploads.filter(({ slideId }) => slideId === state.slideId);
  const done = mine.filter(({ counted }) => counted !== null);
  const failed = done.filter(({ counted }) => !counted).length;
  byId("uploads").hidden = !mine.length;
  Object.assign(byId("upload-progress"), { max: mine.length || 1, value: done.length });
  const counts = { done: done.length, all: mine.length, failed };
  setText("upload-count", failed ? _("{done} of {all} pictures done, {failed} not counted", counts) : _("{done} of {all} pictures done", counts));
}

function report(upload, counted, text, ...buttons) {
  upload.counted = counted;
  const sign = counted === null ? "…" : counted ? "✓" : "✕";
  const name = element("b", {}, `${sign} `, element("bdi", {}, upload.file.name));
  upload.line.replaceChildren(element("div", { class: counted === false ? "bad" : "" }, name, element("small", {}, text), ...buttons));
  showProgress();
}

async function send(upload, shared) {
  const { file, slideId } = upload;
  const limit = state.status.max_upload_bytes;
  if (file.size > limit) return report(upload, false, _("Not counted: over the limit of {limit} MB.", { limit: limit / 1e6 }));
  report(upload, null, _("Screening…"));
  try {
    const field = await post(`/api/slides/${slideId}/upload?${new URLSearchParams({ name: file.name, shared })}`, file);
    const fields = [field, ...(field.more_fields ?? [])];
    const lines = fields.map((one) => (one.reason ? _("Not counted: {reason}.", one) : `${_("Field {number}", one)}: ${fieldText(one)}.`));
    report(upload, fields.some((one) => !one.reason), lines.join(" "));
  } catch (error) {
    const isHeld = Boolean(error.answer?.held_by);
    const question = isHeld ? ` ${_("Is it really from this patient too?")}` : "";
    const onclick = () => enqueue(upload, isHeld ? "yes" : shared);
    report(upload, false, `${_("Not counted.")} ${error.message}${question}`, element("button", { onclick }, isHeld ? _("Yes, count it here") : _("Try again")));
  }
}

function enqueue(upload, shared = "no") {
  report(upload, null, _("Waiting"));
  queue = queue.then(reporting(() => send(upload, shared).then(reloadSlide)));
}

byId("upload").onchange = ({ target }) => {
  for (const file of target.files) {
    uploads.push({ file, slideId: state.slideId, line: element("li") });
    byId("upload-lines").append(uploads.at(-1).line);
    enqueue(uploads.at(-1));
  }
  target.value = "";
};

changes.addEventListener("slide", () => {
  for (const { line, slideId } of uploads) line.hidden = slideId !== state.slideId;
  showProgress();
});
addEventListener("beforeunload", (event) => uploadsLeft() && event.preventDefault());
