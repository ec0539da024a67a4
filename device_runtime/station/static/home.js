// Starting a slide, and finding past ones.

import { byId, element, get, number, post, reporting, setText } from "./page.js";
import { changes, state } from "./state.js";

let oldest = null;

function slideRow(slide) {
  const { headline, outcome, cells, drawn } = slide.result;
  const started = slide.started_at.slice(0, 16).replace("T", " ");
  const details = [started, `${number(cells)} cells`, drawn && "drawn", !slide.finished_at && "open"];
  return element("li", {}, element(
    "a",
    { href: `#slide/${slide.id}/${slide.finished_at ? "result" : "capture"}`, "data-outcome": outcome },
    element("span", { class: "outcome" }, headline),
    element("b", {}, element("bdi", {}, slide.sample_id)),
    element("small", {}, details.filter(Boolean).join(" · ")),
  ));
}

export async function showSlides(before = "") {
  const q = byId("search").value;
  const { slides, more } = await get(`/api/slides?${new URLSearchParams({ q, before })}`);
  if (q !== byId("search").value) return;
  if (!before) byId("slides").replaceChildren();
  byId("slides").append(...slides.map(slideRow));
  oldest = slides[slides.length - 1]?.id;
  byId("older").hidden = !more;
  byId("no-slides").hidden = byId("slides").children.length > 0;
}

changes.addEventListener("status", () => {
  const open = state.status.open_slide;
  byId("start").hidden = Boolean(open);
  byId("resume").hidden = !open;
  if (open) {
    setText("resume-sample", open.sample_id);
    byId("resume-link").href = `#slide/${open.id}/capture`;
  }
});

byId("search").oninput = reporting(() => showSlides());
byId("older").onclick = reporting(() => showSlides(oldest));
byId("start").onsubmit = reporting(async (event) => {
  event.preventDefault();
  const entry = Object.fromEntries(new FormData(event.target));
  const { id } = await post("/api/slides", entry);
  event.target.reset();
  event.target.operator.value = entry.operator;
  location.hash = `slide/${id}/capture`;
});
