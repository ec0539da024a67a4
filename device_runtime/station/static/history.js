// Beside a slide's result: its notices, register, earlier slides, second reading and trail.

import { VERDICTS } from "./cell.js";
import { hasOtherFilm } from "./films.js";
import { _ } from "./language.js";
import { byId, element, get, listTerms, reporting, setText, slideLink } from "./page.js";
import { changes, state } from "./state.js";

let asked = 0;

function listSlides(id, slides) {
  byId(id).hidden = !slides.length;
  const rows = slides.map((slide) => slideLink(slide, slide.words, slide.when));
  rows[slides.findIndex((slide) => slide.id === state.slideId)]?.setAttribute("aria-current", "true");
  byId(id).querySelector("ul").replaceChildren(...rows);
}

function differingCell({ field_id: fieldId, cell, before, after }) {
  const picture = element("img", { loading: "lazy", src: `/fields/${fieldId}/cells/${cell}.jpg`, alt: "" });
  return element("figure", {}, picture, element("figcaption", {}, `1: ${VERDICTS[before]}`, element("br"), `2: ${VERDICTS[after]}`));
}

function show(history) {
  const { result, number, station, workable, set_aside: setAside } = state.slide;
  const { notices, details, other_films: otherFilms, series, later, copies, second_reading: second, trail } = (state.history = history);
  byId("notices").replaceChildren(...notices.map((text) => element("p", { class: "banner" }, text)));
  listTerms("figures", [...result.figures, ...details]);
  setText("record-name", `${_("Slide {number}", { number: String(number) })} · ${station}`);
  listSlides("other-films", otherFilms);
  byId("other-film").hidden = !state.slide.finished_at || state.slide.voided || setAside || hasOtherFilm(state.slide, otherFilms);
  listSlides("series", [...series, ...later]);
  listSlides("copies", copies);
  byId("keep").hidden = !(setAside || state.slide.in_conflict);
  byId("read-again").hidden = !second;
  byId("uphold").hidden = !(second?.disputes && state.slide.finished_at);
  byId("read-again-lines").replaceChildren(...(second?.lines ?? []).map((line) => element("p", {}, line)));
  byId("differing").replaceChildren(...(workable && second ? second.differing.filter((cell) => cell.field_id) : []).map(differingCell));
  byId("trail").replaceChildren(...trail.map(({ heading, lines }) =>
    element("li", {}, element("div", {}, heading, ...lines.map((line) => element("small", { dir: "auto" }, line))))));
}

// The result stays hidden until its notices have come, since one of them may say that it is void.
changes.addEventListener("slide", reporting(async () => {
  const turn = ++asked;
  if (state.tab !== "result") return;
  const history = await get(`/api/slides/${state.slideId}/history`);
  if (turn !== asked || state.tab !== "result") return;
  show(history);
  byId("result").hidden = false;
}));
addEventListener("hashchange", () => {
  asked++;
  byId("result").hidden = true;
});
