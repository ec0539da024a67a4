// What the station last said. The page shows nothing as saved that did not come from there.

import { get, post } from "./page.js";

export const state = { status: null, view: "home", slideId: null, tab: null, slide: null, history: null, secondId: null, fieldsListed: 30 };
export const changes = new EventTarget();
let asked = 0;
let shown = 0;

export const isOpen = () => Boolean(state.slide?.workable && !(state.slide.finished_at || state.slide.voided || state.slide.set_aside));

export async function reloadSlide() {
  const request = ++asked;
  if (!state.slideId) return;
  const slide = await get(`/api/slides/${state.slideId}?latest=${state.fieldsListed}`);
  if (request < shown || slide.id !== state.slideId) return; // Answers can overtake one another.
  shown = request;
  state.slide = slide;
  changes.dispatchEvent(new Event("slide"));
}

/** A refusal may mean that another phone got there first, so the slide is read again then too. */
export async function change(path, body) {
  const answer = await post(path, body).catch(async (error) => {
    if (error.answer) await reloadSlide();
    throw error;
  });
  await reloadSlide();
  return answer;
}
