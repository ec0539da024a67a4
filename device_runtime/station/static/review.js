// The gallery of flagged cells, and the operator's verdicts.

import { drawField } from "./field.js";
import { byId, element, isShortcut, pause, reporting, setText } from "./page.js";
import { change, changes, isOpen, state } from "./state.js";

const NAMES = { parasite: "● Parasite", gametocyte: "◆ Gametocyte", not_parasite: "✕ Not parasite", unsure: "? Unsure" };
const PAGE = 60;
const DOUBLE_TAP = 250; // Milliseconds in which a second tap must not judge a cell not yet seen.
let chosenId = null;
let listed = PAGE;
let saving = false;

const marks = () => state.slide.marks;
const position = () => marks().findIndex((mark) => mark.id === chosenId);

function tile(mark) {
  const onclick = reporting(async () => {
    await choose(mark);
    byId("judging").scrollIntoView({ block: "nearest" });
  });
  return element(
    "button",
    { id: `mark-${mark.id}`, class: mark.verdict, "aria-current": mark.id === chosenId, onclick },
    element("img", { src: `/marks/${mark.id}.jpg`, alt: `Cell in field ${mark.field_number}`, loading: "lazy" }),
    NAMES[mark.verdict] || "To review",
  );
}

async function choose(mark) {
  chosenId = mark?.id;
  listed = Math.max(listed, position() + 1);
  const focused = document.activeElement.id;
  byId("gallery").replaceChildren(...marks().slice(0, listed).map(tile));
  if (focused.startsWith("mark-")) byId(focused)?.focus({ preventScroll: true });
  byId("more-marks").hidden = marks().length <= listed;
  byId("no-marks").hidden = Boolean(mark);
  byId("judging").hidden = !mark;
  if (!mark) return;
  const left = state.slide.result.unreviewed;
  setText("mark-title", `Cell ${position() + 1} of ${marks().length} · ${left ? `${left} to review` : "all reviewed"}`);
  const call = mark.flagged ? `Flagged with score ${mark.score.toFixed(3)}` : "Not flagged by the model";
  setText("mark-about", `Field ${mark.field_number}. ${call}. ${mark.verdict ? `Saved: ${NAMES[mark.verdict]}` : ""}`);
  const picture = `/marks/${mark.id}.jpg`;
  if (byId("mark-picture").getAttribute("src") !== picture) byId("mark-picture").src = picture;
  for (const button of byId("verdicts").children) {
    button.disabled = !isOpen();
    button.setAttribute("aria-pressed", button.dataset.verdict === mark.verdict);
  }
  await drawField("mark-field", mark.field_id, { around: mark });
}

async function judge(verdict) {
  if (saving || !isOpen() || !chosenId || !byId("mark-picture").complete) return;
  saving = true;
  byId("verdicts").ariaBusy = true;
  try {
    await change(`/api/marks/${chosenId}`, { verdict });
    const onwards = [...marks().slice(position()), ...marks()];
    await choose(onwards.find((mark) => !mark.verdict) || onwards[0]);
    await pause(DOUBLE_TAP);
  } finally {
    saving = false;
    byId("verdicts").ariaBusy = false;
  }
}

changes.addEventListener("slide", reporting(() => {
  if (state.tab === "review") return choose(marks()[position()] || marks().find((mark) => !mark.verdict) || marks()[0]);
  chosenId = null;
}));

byId("verdicts").onclick = reporting(({ target }) => target.closest("button") && judge(target.closest("button").dataset.verdict));
byId("more-marks").onclick = reporting(() => {
  listed += PAGE;
  return choose(marks()[position()]);
});
addEventListener("keydown", reporting((event) => {
  if (state.tab !== "review" || !state.slide || !isShortcut(event)) return;
  // By the key's place too, since some layouts need Shift for digits.
  const verdict = Object.keys(NAMES)[(event.code.match(/^Digit(\d)/)?.[1] ?? event.key) - 1];
  const neighbour = marks()[position() + { ArrowLeft: -1, ArrowRight: 1 }[event.key]];
  if (verdict && !event.repeat) return judge(verdict);
  if (neighbour) return choose(neighbour);
}));
