// The station's own page: its name and state, the blank field, and shutting down.

import { _, number } from "./language.js";
import { byId, listTerms, post, reporting, say, showText } from "./page.js";
import { changes, state } from "./state.js";

changes.addEventListener("status", () => {
  const askForBlank = state.status.camera.needs_new_blank;
  showText("new-blank", askForBlank && _("The camera has changed. Move to bare glass, and set the light on the Station page."));
  if (state.view !== "station") return;
  const { station, camera, bundle, free_bytes: free, can_shut_down: canShutDown } = state.status;
  const name = byId("station-name");
  if (name.defaultValue !== station.name) name.value = name.defaultValue = station.name;
  listTerms("about", [
    [_("Station's id"), station.id],
    [_("Camera"), camera.identity || camera.problem],
    [_("Light"), camera.has_blank ? _("set from a blank field") : _("not set from a blank field")],
    [_("Model"), bundle ?? "–"],
    [_("Free space"), _("{size} GB", { size: number(free / 1e9, { maximumFractionDigits: 1 }) })],
  ]);
  byId("shut-down").hidden = !canShutDown;
});

byId("rename").onsubmit = reporting(async (event) => {
  event.preventDefault();
  await post("/api/station", { name: byId("station-name").value });
  say("station-message", `✓ ${_("The name is saved.")}`);
});

byId("blank").onclick = async () => {
  say("station-message", _("Measuring the light…"));
  await post("/api/blank").then(
    () => say("station-message", `✓ ${_("The light is set.")}`),
    (error) => say("station-message", `✕ ${error.message}`, true),
  );
};

byId("shut-down").onclick = reporting(async () => {
  if (!confirm(_("Shut the Pi down? An open slide will resume at the next start."))) return;
  await post("/api/shutdown");
  say("station-message", _("Shutting down. Wait half a minute before cutting the power."));
});
