// Uploading many pictures through the outbox, with a lasting line for each.

import { fieldText } from "./films.js";
import { _ } from "./language.js";
import { outbox, saveFile, waiting } from "./outbox.js";
import { byId, element, reporting, setText } from "./page.js";
import { changes, state } from "./state.js";

const uploads = new Map(); // By the id of its work in the outbox.

function showProgress() {
  for (const { line, slideId } of uploads.values()) line.hidden = slideId !== state.slideId;
  const mine = [...uploads.values()].filter(({ slideId }) => slideId === state.slideId);
  const done = mine.filter(({ counted }) => counted !== null);
  const failed = done.filter(({ counted }) => !counted).length;
  byId("uploads").hidden = !mine.length;
  Object.assign(byId("upload-progress"), { max: mine.length || 1, value: done.length });
  const counts = { done: done.length, all: mine.length, failed };
  setText("upload-count", failed ? _("{done} of {all} {all:picture|pictures} done, {failed} not counted", counts) : _("{done} of {all} {all:picture|pictures} done", counts));
}

function report({ id, name, slideId }, counted, text, ...buttons) {
  const line = uploads.get(id)?.line ?? byId("upload-lines").appendChild(element("li"));
  uploads.set(id, { slideId, line, counted });
  const sign = counted === null ? "…" : counted ? "✓" : "✕";
  const title = element("b", {}, `${sign} `, element("bdi", {}, name));
  line.replaceChildren(element("div", { class: counted === false ? "bad" : "" }, title, element("small", {}, text), ...buttons));
  showProgress();
}

function upload(file, { name, slideId, shared = "no" }) {
  const limit = state.status.max_upload_bytes;
  if (file.size > limit) return report({ id: file, name, slideId }, false, _("Not counted: over the limit of {limit} MB.", { limit: limit / 1e6 }));
  saveFile(`/api/slides/${slideId}/upload?${new URLSearchParams({ name, shared })}`, file, { name, slideId, shared });
}

outbox.addEventListener("change", () => {
  const queue = waiting("files");
  for (const work of queue) if (!uploads.has(work.id)) report(work, null, _("Waiting"));
  if (queue.length) report(queue[0], null, outbox.trouble ? _("Waiting") : _("Screening…"));
});

outbox.addEventListener("saved", ({ detail: { work, answer } }) => {
  if (work.lane !== "files") return;
  const fields = [answer, ...(answer.more_fields ?? [])];
  const lines = fields.map((one) => (one.reason ? _("Not counted: {reason}.", one) : `${_("Field {number}", one)}: ${fieldText(one)}.`));
  report(work, fields.some((one) => !one.reason), lines.join(" "));
});

outbox.addEventListener("refused", ({ detail: { work, error, body: file } }) => {
  if (work.lane !== "files") return;
  const isHeld = Boolean(error.answer?.held_by);
  const question = isHeld ? ` ${_("Is it really from this patient too?")}` : "";
  const onclick = reporting(() => {
    uploads.get(work.id).line.remove();
    uploads.delete(work.id);
    upload(file, isHeld ? { ...work, shared: "yes" } : work);
  });
  const buttons = file ? [element("button", { onclick }, isHeld ? _("Yes, count it here") : _("Try again"))] : [];
  report(work, false, `${_("Not counted.")} ${error.message}${question}`, ...buttons);
});

byId("upload").onchange = reporting(({ target }) => {
  for (const file of target.files) upload(file, { name: file.name, slideId: state.slideId });
  target.value = "";
});
changes.addEventListener("slide", showProgress);
