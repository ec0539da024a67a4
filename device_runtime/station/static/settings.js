// The station's own page: its state, the blank field, and shutting down.

import { byId, listTerms, post, reporting, say } from "./page.js";
import { changes, state } from "./state.js";

changes.addEventListener("status", () => {
  if (state.view !== "station") return;
  const { camera, bundle, free_bytes: free, can_shut_down: canShutDown } = state.status;
  listTerms("about", [
    ["Camera", camera.name || camera.problem],
    ["Light", camera.has_blank ? "set from a blank field" : "not set from a blank field"],
    ["Model", bundle],
    ["Free space", `${(free / 1e9).toFixed(1)} GB`],
  ]);
  byId("shut-down").hidden = !canShutDown;
});

byId("blank").onclick = async () => {
  say("station-message", "Measuring the light…");
  await post("/api/blank").then(
    () => say("station-message", "✓ The light is set."),
    (error) => say("station-message", `✕ ${error.message}`, true),
  );
};

byId("shut-down").onclick = reporting(async () => {
  if (!confirm("Shut the Pi down? An open slide will resume at the next start.")) return;
  await post("/api/shutdown");
  say("station-message", "Shutting down. Wait half a minute before cutting the power.");
});
