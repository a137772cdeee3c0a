// Who is in a photo.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { picker } from "./picker.js";
import { faceIn, marked } from "./pictures.js";
import { state, tell, update } from "./state.js";
import { whyView } from "./why.js";
import { button, heading, hint, nameLink, waiting } from "./widgets.js";
import { STATUSES } from "./words.js";

/** Each answer goes into its own shot, so a late one cannot land on a newer photo. */
async function identify(photo, preview) {
  const shot = { photo, preview, faces: null, problem: null };
  update({ shot });
  try {
    const [faces, upright] = await Promise.all([
      ask("POST", "identify", { photo }),
      preview ?? ask("POST", "preview", { photo }),
    ]);
    update({ faces, preview: upright }, shot);
  } catch (error) {
    update({ problem: error.message }, shot);
  }
}

export async function onPhotos([photo, ...others]) {
  if (others.length) tell(`Only the first photo, ${photo.name}, is looked at. Give the others one at a time.`);
  const bringIntoView = () => document.querySelector("#answer")?.scrollIntoView({ block: "nearest" });
  const answered = identify(photo);
  bringIntoView();
  await answered;
  if (state.shot?.photo === photo) bringIntoView();
}

/** The answer may name someone who is gone, so it is asked for again. */
export function onChange() {
  if (state.shot) identify(state.shot.photo, state.shot.preview);
}

export const view = () => [
  heading("Who is this?"),
  hint("The photo is not kept."),
  h(
    "div",
    { class: "columns" },
    picker(onPhotos),
    h("div", { id: "answer", "aria-live": "polite", tabindex: -1 }, state.shot && answer(state.shot)),
  ),
];

function answer(shot) {
  const { photo, preview, faces, problem } = shot;
  if (problem)
    return h(
      "div",
      { class: "card" },
      h("p", { class: "bad" }, problem),
      button("Try again", () => identify(photo)),
    );
  if (!faces) return waiting(`Looking at ${photo.name}…`);
  const found = faces.filter((face) => face.box);
  const labelled = found.map((face, index) => ({
    ...face,
    label: face.person ?? (found.length > 1 && `Face ${index + 1}`),
  }));
  return [
    !found.length &&
      h("p", { class: "card" }, `No face was found in ${photo.name}. Try a photo from closer, facing the camera.`),
    h(
      "ul",
      { id: "faces" },
      found.map((face, index) => line(shot, face, index + 1, labelled[index].label)),
    ),
    marked(preview, labelled, photo.name),
  ];
}

function line(shot, face, number, label) {
  async function toggle() {
    update({ isOpen: !face.isOpen }, face);
    try {
      if (face.isOpen && !face.why)
        update({ why: await ask("POST", "explain", { photo: shot.photo, face: number }) }, face);
    } finally {
      if (!face.why) update({ isOpen: false }, face);
    }
  }
  const thumbnail = faceIn(shot.preview, face.box);
  return h(
    "li",
    { class: "card" },
    h(
      "div",
      { class: "line" },
      thumbnail,
      h(
        "div",
        {},
        label && h("strong", {}, face.person ? nameLink(face.person) : label),
        h("span", { class: `badge ${face.status}` }, STATUSES[face.status]),
      ),
      button("Why?", toggle, { "aria-expanded": String(Boolean(face.isOpen)) }),
    ),
    face.isOpen && (face.why ? whyView(face.why, thumbnail) : waiting()),
  );
}
