import { byId, post, showText } from "./page.js";

byId("pin-form").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await post("/api/unlock", { pin: event.target.pin.value });
    location.reload();
  } catch (error) {
    event.target.reset();
    showText("pin-error", error.message);
  }
};
