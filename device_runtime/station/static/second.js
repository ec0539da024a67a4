// The second reader: choosing a slide and judging its pages, and the month's agreement.

import { verdictIn } from "./cell.js";
import { filmName } from "./films.js";
import { showPage } from "./judging.js";
import { _, day, month } from "./language.js";
import { allSaved, save } from "./outbox.js";
import { byId, element, get, localTime, reporting, setText, showText, slideLink } from "./page.js";
import { pagesOf } from "./paging.js";
import { state } from "./state.js";

const MONTHS_OFFERED = 36;
const reader = byId("reader");

async function listUnread(pages = 1) {
  const q = byId("unread-search").value;
  const { slides, more } = await pagesOf("/api/second-readings", [["q", q]], pages);
  if (q !== byId("unread-search").value) return;
  const onclick = (event) => reader.reportValidity() || event.preventDefault();
  byId("unread").replaceChildren(...slides.map(({ id, sample_id: sample, operator, film, started_at: started }) => element("li", {}, element(
    "a",
    { href: `#second/${id}`, onclick },
    element("b", {}, element("bdi", {}, sample)),
    element("small", {}, [day(started), filmName({ film }), operator].filter(Boolean).join(" · ")),
  ))));
  Object.assign(byId("older-unread"), { hidden: !more, onclick: reporting(() => listUnread(pages + 1)) });
  byId("none-unread").hidden = slides.length > 0;
}

async function showAgreement() {
  const { table, read_twice: slides } = await get(`/api/agreement?month=${byId("agreement-month").value}`);
  byId("agreement").replaceChildren(...table.map(([name, ...figures]) =>
    element("tr", {}, element("th", {}, name), ...figures.map((figure) => element("td", {}, figure)))));
  slides.sort((one, other) => one.agree - other.agree);
  byId("read-twice").replaceChildren(...slides.map((slide) => slideLink(slide, `${slide.agree ? "✓" : "✕"} ${slide.words}`, "")));
}

async function judge(slideId) {
  const path = `/api/slides/${slideId}/second-reading`;
  await allSaved();
  const page = await get(`${path}?${new URLSearchParams({ reader: reader.value })}`);
  if (state.secondId !== slideId) return;
  if (!page.cells.length) return location.replace(`#slide/${slideId}/result`);
  setText("second-title", `${_("Second reading")}: ${page.sample_id}`);
  byId("second").dataset.film = page.film;
  for (const cell of page.cells) cell.picture = `/fields/${cell.field_id}/cells/${cell.cell}.jpg`;
  await showPage(byId("second-page"), { ...page, reader: reader.value }, (calls, _seen, words) =>
    save(path, { reader: reader.value, verdicts: Object.fromEntries(Object.entries(calls).map(([id, call]) => [id, verdictIn(call)])) }, words).finally(() => judge(slideId)));
}

export async function showSecondReading() {
  byId("second-choice").hidden = Boolean(state.secondId);
  byId("second-work").hidden = !state.secondId;
  setText("second-title", "");
  if (!state.secondId) return Promise.all([listUnread(), showAgreement()]);
  showText("second-refusal", "");
  await judge(state.secondId).catch((error) => {
    if (!error.answer) throw error;
    showText("second-refusal", error.message);
    location.replace("#second");
  });
}

const [thisYear, thisMonth] = localTime().split("-").map(Number);
for (let back = 0; back < MONTHS_OFFERED; back++) {
  const code = new Date(Date.UTC(thisYear, thisMonth - 1 - back)).toISOString().slice(0, 7);
  byId("agreement-month").add(new Option(month(code), code));
}
reader.value = sessionStorage.reader ?? "";
reader.oninput = () => (sessionStorage.reader = reader.value);
byId("unread-search").oninput = reporting(() => listUnread());
byId("agreement-month").onchange = reporting(showAgreement);
