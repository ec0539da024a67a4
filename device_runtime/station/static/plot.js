// One dot for each slide, in the order in which they were read. A Pi's clock cannot be trusted to space them.

import { day, number } from "./language.js";
import { byId, element } from "./page.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [320, 112, 32, 8, 90];

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 10].find((step) => step * unit >= value);
}

/** Fills the figure with that id, or hides it if `valueOf` is null for every slide. Returns whether it drew. */
export function drawPlot(id, slides, valueOf, top) {
  const figure = byId(id);
  const points = slides.map((slide, place) => ({ slide, place, value: valueOf(slide) })).filter(({ value }) => value !== null);
  figure.hidden = !points.length;
  if (figure.hidden) return false;
  top ??= roundedUp(Math.max(2, ...points.map(({ value }) => value)));
  const x = (place) => LEFT + ((place + 0.5) / slides.length) * (WIDTH - LEFT);
  const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
  const text = (across, down, anchor, words) => element("text", { x: across, y: down, "text-anchor": anchor }, words);
  const levels = [0, top / 2, top].flatMap((level) => [
    element("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
    text(LEFT - 5, y(level) + 4, "end", number(level)),
  ]);
  const newModels = slides.flatMap((slide, place) =>
    place && slide.bundle_identity !== slides[place - 1].bundle_identity
      ? element("line", { class: "change", x1: x(place - 0.5), x2: x(place - 0.5), y1: 0, y2: BOTTOM })
      : [],
  );
  const described = ({ slide, value }) => `#${slide.number}: ${number(value, { maximumFractionDigits: 1 })}`;
  const dots = points.map((point) => element("circle", { cx: x(point.place), cy: y(point.value), r: 3 }, element("title", {}, described(point))));
  const dates = [text(LEFT, HEIGHT - 4, "start", day(slides[0].finished_at)), text(WIDTH, HEIGHT - 4, "end", day(slides.at(-1).finished_at))];
  const drawing = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": points.slice(-10).map(described).join("; ") };
  figure.lastElementChild.replaceChildren(element("svg", drawing, ...levels, ...newModels, ...dots, ...dates));
  return true;
}
