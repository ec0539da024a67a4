// Starting a slide, and finding past ones.

import { fillEntry, readEntry, watchSampleId } from "./entry.js";
import { FILMS, filmName, wantsByEye } from "./films.js";
import { _, dayAndTime } from "./language.js";
import { byId, element, get, post, reporting, setText } from "./page.js";
import { pagesOf } from "./paging.js";
import { dateOfNewSlide, linkOfNewSlide } from "./questions.js";
import { changes, state } from "./state.js";

const FILTERS = ["from", "to", "outcome", "operator"];
let beside = null; // The id of the slide whose other film the form was filled in for.
let pages = 1;
let listed = null;
let revision = null;
let asked = 0;

function slideRow(slide) {
  const { headline, outcome, drawn } = slide.result;
  const isOpen = !slide.finished_at && !slide.voided;
  const details = [
    dayAndTime(slide.started_at),
    filmName(slide),
    FILMS[slide.film].counted(slide.result),
    drawn && _("drawn"),
    isOpen && _("open"),
    slide.amended && _("amended"),
    slide.former_ids.length && _("formerly {ids}", { ids: slide.former_ids.join(" / ") }),
    slide.in_conflict && _("In conflict"),
    slide.station_id !== (state.status?.station.id ?? slide.station_id) && slide.station,
  ];
  return element("li", {}, element(
    "a",
    { href: `#slide/${slide.id}/${isOpen && slide.workable ? "capture" : "result"}`, "data-outcome": slide.voided ? "" : outcome },
    element("span", { class: "outcome" }, slide.voided ? _("Void") : headline),
    element("b", {}, element("bdi", {}, slide.sample_id)),
    slide.disputed && !slide.voided ? element("span", { class: "disputed" }, _("The second reader disagrees")) : "",
    element("small", {}, details.filter(Boolean).join(" · ")),
  ));
}

function offerNextReview({ next, awaiting_review: count }) {
  byId("review-next").hidden = !next;
  if (!next) return;
  setText("review-next", _("Review the next slide: {sample} ({count} waiting)", { sample: next.sample_id, count }));
  byId("review-next").onclick = reporting(async () => {
    await post(`/api/slides/${next.id}/take-on`, { by: byId("start").operator.value });
    location.hash = `slide/${next.id}/review`;
  });
}

export async function showSlides(wanted = 1) {
  const turn = ++asked;
  const filters = FILTERS.map((name) => [name, byId(`filter-${name}`).value]).filter(([, value]) => value);
  setText("filters-used", String(filters.length || ""));
  const answers = await pagesOf("/api/slides", [["q", byId("search").value], ...filters], (pages = wanted));
  // Rows that are unchanged stay in place, so that a tap on one is not lost.
  if (turn !== asked || listed === JSON.stringify(answers)) return;
  listed = JSON.stringify(answers);
  byId("slides").replaceChildren(...answers.slides.map(slideRow));
  byId("older").hidden = !answers.more;
  byId("no-slides").hidden = answers.slides.length > 0;
  offerNextReview(answers);
}

changes.addEventListener("status", () => {
  // The page says already if the station does not answer, and the next status tries again.
  if (state.view === "home" && state.status.revision !== revision) showSlides(pages).catch(() => (revision = null));
  revision = state.status.revision;
  const open = state.status.open_slide;
  byId("start").hidden = !state.status.can_start;
  byId("resume").hidden = !open;
  if (open) {
    setText("resume-sample", open.sample_id);
    byId("resume-link").href = `#slide/${open.id}/capture`;
  }
});

const showFilm = () => (byId("start").dataset.film = byId("start").film.value);

export function prepareOtherFilm(slide) {
  beside = slide.id;
  fillEntry(byId("start"), { ...slide, film: FILMS[slide.film].other.film, by_eye: [], notes: "" });
  showFilm();
}

// What was filled in for one patient must not stay behind under another's id.
byId("start").oninput = ({ target, currentTarget: form }) => {
  if (!beside || target.name !== "sample_id") return;
  const { sample_id, operator, film, by_eye } = readEntry(form);
  fillEntry(form, { sample_id, operator, film, by_eye });
  beside = null;
};

showFilm();
watchSampleId(byId("start"));
byId("start").onchange = ({ target, currentTarget: form }) => {
  showFilm();
  if (target.name !== "film") return;
  // What was typed in a box that is now hidden could be neither seen nor corrected.
  form[FILMS[target.value].other.box].value = "";
};
byId("search").oninput = byId("filters").onchange = reporting(() => showSlides());
byId("filters").ontoggle = reporting(async () => {
  const [menu, { operators }] = [byId("filter-operator"), await get("/api/operators")];
  menu.replaceChildren(menu.firstChild, ...operators.map((name) => new Option(name, name, false, name === menu.value)));
});
byId("older").onclick = reporting(() => showSlides(pages + 1));
byId("start").onsubmit = reporting(async (event) => {
  event.preventDefault();
  const entry = readEntry(event.target);
  entry.by_eye = wantsByEye(entry);
  const link = beside ? { beside } : await linkOfNewSlide(entry);
  const date = link && (await dateOfNewSlide());
  if (!date) return;
  const { id } = await post("/api/slides", { ...entry, ...link, ...date });
  event.target.reset();
  event.target.querySelector(".used-before").hidden = true;
  event.target.operator.value = entry.operator;
  event.target.film.value = entry.film;
  event.target.by_eye.checked = entry.by_eye;
  beside = null;
  location.hash = `slide/${id}/capture`;
});
