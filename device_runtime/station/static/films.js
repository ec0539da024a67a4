// All that differs between a thin film and a thick one on the screen.

import { _ } from "./language.js";
import { element, get } from "./page.js";

export const REACH = 0.7; // In white-cell diameters.

export const FILMS = {
  thin: {
    name: _("Thin film"),
    other: { film: "thick", offer: _("Read this sample's thick film"), box: "white_cells" },
    counted: (result) => _("{count} {count:cell|cells}", { count: result.cells }),
    progress: ({ cells: count, target_cells: target }) => [count, target, _("{count} of {target} cells", { count, target })],
    checks: () => ({ fields: 0, unchecked: 0 }),
  },
  thick: {
    name: _("Thick film"),
    other: { film: "thin", offer: _("Read this sample's thin film"), box: "red_cells" },
    counted: (result) => _("{count} white {count:cell|cells}", { count: result.white_cells }),
    progress: ({ white_cells: count, target_white_cells: target }) => [count, target, _("{count} of {target} white cells", { count, target })],
    checks: (slideId) => get(`/api/slides/${slideId}/white-cells`),
  },
};

export const filmName = ({ film, by_eye: byEye }) => (byEye ? _("Thick film, by eye") : FILMS[film].name);
export const wantsByEye = (entry) => entry.film === "thick" && entry.by_eye.length > 0;
export const hasOtherFilm = (slide, others) => others.some(({ film }) => film !== slide.film);

export function fieldText({ cell_count: cells, repeat_count: repeats, white_cell_count: white }) {
  if (white !== undefined) return _("{count} white {count:cell|cells}", { count: white });
  return repeats ? _("{count} new {count:cell|cells}, {repeats} seen before", { count: cells - repeats, repeats }) : _("{count} {count:cell|cells}", { count: cells });
}

export const whiteCircle = ({ x, y, struck, repeat }, diameter) =>
  element("circle", { cx: x, cy: y, r: REACH * diameter, class: struck ? "white struck" : repeat ? "white repeat" : "white" });

/** How a field is drawn, and what a tap within `reach` may mean. A thick film's candidates are not drawn. */
export function drawingOf({ outlines, repeats, centres, cell_diameter: diameter, white_cells: white, white_cell_diameter: scale }) {
  const outline = (points, cell) => element("polygon", { points: points.join(" "), class: repeats.includes(cell) ? "repeat" : "cell" });
  return white
    ? { film: "thick", label: _("The field, with a circle round each white cell"), shapes: () => white.map((cell) => whiteCircle(cell, scale)), unit: () => scale, least: 0.6 * scale, radius: 0.6 * scale, reach: 0.5 * scale, targets: [], missed: "" }
    : { film: "thin", label: _("The field, with a square on each flagged cell"), shapes: () => outlines.map(outline), unit: (mark) => mark.diameter, least: 0, radius: diameter, reach: 0.8 * diameter, targets: centres, missed: _("No cell was found here, so a mark adds one. Zoom to choose more exactly.") };
}
