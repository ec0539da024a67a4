// Chooses the view from the address, and keeps the station's status fresh.

import "./backups.js";
import "./capture.js";
import "./corrections.js";
import "./history.js";
import "./learning.js";
import "./review.js";
import "./result.js";
import "./settings.js";
import "./tally.js";
import "./uploads.js";
import "./white_cells.js";
import { showSlides } from "./home.js";
import { byId, get, pause, reporting, showText } from "./page.js";
import { showSecondReading } from "./second.js";
import { changes, reloadSlide, state } from "./state.js";

async function followAddress() {
  const [, view = "home", id, tab] = location.hash.match(/^#(station|slide|second)(?:\/(\d+)(?:\/(capture|review|result))?)?$/) || [];
  const idIn = (name) => (view === name && Number(id)) || null;
  Object.assign(state, { view, tab: idIn("slide") && (tab ?? "result"), slideId: idIn("slide"), secondId: idIn("second") });
  if (state.slide?.id !== state.slideId) state.slide = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const name of ["home", "station", "second"]) byId(name).hidden = name !== view;
  for (const name of ["home", "station"]) byId(`nav-${name}`).ariaCurrent = name === view ? "page" : null;
  byId("slide").hidden = !state.slide;
  if (state.slide) changes.dispatchEvent(new Event("slide"));
  await (view === "home" ? showSlides() : view === "second" ? showSecondReading() : reloadSlide());
}

async function watchStatus() {
  for (let revision = null; ; await pause(600)) {
    try {
      state.status = await get("/api/status");
      showText("notice", state.status.notice);
      changes.dispatchEvent(new Event("status"));
      if (state.status.revision !== revision) await reporting(reloadSlide)();
      revision = state.status.revision;
    } catch {
      revision = null;
    }
    byId("offline").hidden = revision !== null;
  }
}

byId("toast-close").onclick = () => (byId("toast").hidden = true);
addEventListener("hashchange", reporting(followAddress));
reporting(followAddress)();
watchStatus();
