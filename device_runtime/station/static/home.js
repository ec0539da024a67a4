// Starting a slide, and finding past ones.

import { fillEntry, readEntry, watchSampleId } from "./entry.js";
import { _, dayAndTime } from "./language.js";
import { byId, element, filmName, get, post, reporting, setText } from "./page.js";
import { changes, state } from "./state.js";

const FILTERS = ["from", "to", "outcome", "operator"];
const isUsedBefore = watchSampleId(byId("start"));
let beside = null; // The id of the slide whose other film the form was filled in for.
let oldest = null;
let asked = 0;

function slideRow(slide) {
  const { headline, outcome, cells, white_cells: white, drawn } = slide.result;
  const isOpen = !slide.finished_at && !slide.voided;
  const details = [
    dayAndTime(slide.started_at),
    filmName(slide),
    slide.film === "thick" ? _("{count} white cells", { count: white }) : _("{count} cells", { count: cells }),
    drawn && _("drawn"),
    isOpen && _("open"),
    slide.amended && _("amended"),
    slide.in_conflict && _("In conflict"),
    slide.station_id !== (state.status?.station.id ?? slide.station_id) && slide.station,
  ];
  return element("li", {}, element(
    "a",
    { href: `#slide/${slide.id}/${isOpen && slide.workable ? "capture" : "result"}`, "data-outcome": slide.voided ? "" : outcome },
    element("span", { class: "outcome" }, slide.voided ? _("Void") : headline),
    element("b", {}, element("bdi", {}, slide.sample_id)),
    element("small", {}, details.filter(Boolean).join(" · ")),
  ));
}

export async function showSlides(before = "") {
  const turn = ++asked;
  const filters = FILTERS.map((name) => [name, byId(`filter-${name}`).value]).filter(([, value]) => value);
  setText("filters-used", String(filters.length || ""));
  const { slides, more } = await get(`/api/slides?${new URLSearchParams([["q", byId("search").value], ["before", before], ...filters])}`);
  if (turn !== asked) return;
  if (!before) byId("slides").replaceChildren();
  byId("slides").append(...slides.map(slideRow));
  oldest = slides[slides.length - 1]?.id;
  byId("older").hidden = !more;
  byId("no-slides").hidden = byId("slides").children.length > 0;
}

changes.addEventListener("status", () => {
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
  fillEntry(byId("start"), { ...slide, film: slide.film === "thick" ? "thin" : "thick", by_eye: [], notes: "" });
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
byId("start").onchange = showFilm;
byId("search").oninput = byId("filters").onchange = reporting(() => showSlides());
byId("filters").ontoggle = reporting(async () => {
  const [menu, { operators }] = [byId("filter-operator"), await get("/api/operators")];
  menu.replaceChildren(menu.firstChild, ...operators.map((name) => new Option(name, name, false, name === menu.value)));
});
byId("older").onclick = reporting(() => showSlides(oldest));
byId("start").onsubmit = reporting(async (event) => {
  event.preventDefault();
  const entry = readEntry(event.target);
  entry.by_eye = entry.film === "thick" && entry.by_eye.length > 0;
  entry.beside = beside;
  const isFollowUp = entry.visit === "follow_up" || entry.follow_up_day;
  // A barcode reader types the id and Enter at once, so the warning may never have been seen.
  const question = _("This sample id was used before. A thick and a thin film from one visit count as one case. Start all the same?");
  if (!isFollowUp && !entry.beside && (await isUsedBefore()) && !confirm(question)) return;
  const { id } = await post("/api/slides", entry);
  event.target.reset();
  event.target.querySelector(".used-before").hidden = true;
  event.target.operator.value = entry.operator;
  event.target.film.value = entry.film;
  event.target.by_eye.checked = entry.by_eye;
  beside = null;
  location.hash = `slide/${id}/capture`;
});
