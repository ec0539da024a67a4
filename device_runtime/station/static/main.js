// Chooses the view from the address, and keeps the station's status fresh.

import "./capture.js";
import "./review.js";
import "./result.js";
import "./settings.js";
import "./uploads.js";
import { showSlides } from "./home.js";
import { byId, get, pause, reporting, showText } from "./page.js";
import { changes, reloadSlide, state } from "./state.js";

async function followAddress() {
  const [, view = "home", id, tab] = location.hash.match(/^#(station|slide)(?:\/(\d+)\/(capture|review|result))?$/) || [];
  Object.assign(state, { view, tab, slideId: Number(id) || null });
  if (state.slide?.id !== state.slideId) state.slide = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const name of ["home", "station"]) {
    byId(name).hidden = name !== view;
    byId(`nav-${name}`).ariaCurrent = name === view ? "page" : null;
  }
  byId("slide").hidden = !state.slide;
  if (state.slide) changes.dispatchEvent(new Event("slide"));
  await (view === "home" ? showSlides() : reloadSlide());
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
