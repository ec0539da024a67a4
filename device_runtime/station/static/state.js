// What the station last said. The page shows nothing as saved that did not come from there.

import { get, post } from "./page.js";

export const state = { status: null, view: "home", slideId: null, tab: null, slide: null, fieldsListed: 30 };
export const changes = new EventTarget();
let asked = 0;
let shown = 0;

export const isOpen = () => Boolean(state.slide && !state.slide.finished_at);

export async function reloadSlide() {
  const request = ++asked;
  if (!state.slideId) return;
  const slide = await get(`/api/slides/${state.slideId}?latest=${state.fieldsListed}`);
  if (request < shown || slide.id !== state.slideId) return; // Answers can overtake one another.
  shown = request;
  state.slide = slide;
  changes.dispatchEvent(new Event("slide"));
}

export async function change(path, body) {
  const answer = await post(path, body);
  await reloadSlide();
  return answer;
}
