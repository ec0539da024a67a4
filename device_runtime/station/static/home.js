// Starting a slide, and finding past ones.

import { readEntry, watchSampleId } from "./entry.js";
import { _, dayAndTime } from "./language.js";
import { byId, element, get, post, reporting, setText } from "./page.js";
import { changes, state } from "./state.js";

const FILTERS = ["from", "to", "outcome", "operator"];
const isUsedBefore = watchSampleId(byId("start"));
let oldest = null;
let asked = 0;

function slideRow(slide) {
  const { headline, outcome, cells, drawn } = slide.result;
  const isOpen = !slide.finished_at && !slide.voided;
  const details = [
    dayAndTime(slide.started_at),
    _("{count} cells", { count: cells }),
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

byId("search").oninput = byId("filters").onchange = reporting(() => showSlides());
byId("filters").ontoggle = reporting(async () => {
  const [menu, { operators }] = [byId("filter-operator"), await get("/api/operators")];
  menu.replaceChildren(menu.firstChild, ...operators.map((name) => new Option(name, name, false, name === menu.value)));
});
byId("older").onclick = reporting(() => showSlides(oldest));
byId("start").onsubmit = reporting(async (event) => {
  event.preventDefault();
  const entry = readEntry(event.target);
  const isFollowUp = entry.visit === "follow_up" || entry.follow_up_day;
  // A barcode reader types the id and Enter at once, so the warning may never have been seen.
  if (!isFollowUp && (await isUsedBefore()) && !confirm(_("This sample id was used before. Start all the same?"))) return;
  const { id } = await post("/api/slides", entry);
  event.target.reset();
  event.target.querySelector(".used-before").hidden = true;
  event.target.operator.value = entry.operator;
  location.hash = `slide/${id}/capture`;
});
