// Faces and photos. An <img> cannot send the token, so stored pictures are fetched here.

import { call, inPath, inTurn } from "./api.js";
import { h } from "./dom.js";
import { state, update } from "./state.js";

export function forgetPicture(path) {
  URL.revokeObjectURL(state.pictures.get(path));
  state.pictures.delete(path);
}

export function forgetPictures() {
  [...state.pictures.keys()].forEach(forgetPicture);
  update({ pictures: new Map() });
}

export function picture(path, alt = "") {
  const { pictures } = state;
  if (!pictures.has(path)) {
    pictures.set(path, null);
    inTurn(async () => {
      if (pictures !== state.pictures) return;
      pictures.set(path, URL.createObjectURL(await (await call("GET", path)).blob()));
      update();
    }).catch(() => {}); // the page works without the picture
  }
  const src = pictures.get(path);
  return src ? h("img", { class: "face", src, alt }) : h("span", { class: "face" });
}

export const portrait = (name) => picture(`portraits/${inPath(name)}`, `Photo of ${name}`);
export const samplePicture = (name, sample) => picture(`samples/${sample}/${inPath(name)}`, `Stored photo of ${name}`);

/** The part of a preview around one box. */
export function faceIn({ picture: href, width, height }, { left, top, right, bottom }) {
  const side = 1.5 * Math.max(right - left, bottom - top);
  const viewBox = [(left + right - side) / 2, (top + bottom - side) / 2, side, side].join(" ");
  return h("svg", { class: "face", viewBox, "aria-hidden": "true" }, h("image", { href, width, height }));
}

/** A preview or a camera's frame, with a labelled outline on each face. */
export function marked({ picture: src, width, height }, faces, alt) {
  const share = (pixels, whole) => `${(100 * pixels) / whole}%`;
  const outlines = faces.map(({ box, person, label }) => {
    const style = {
      left: share(box.left, width),
      top: share(box.top, height),
      width: share(box.right - box.left, width),
      height: share(box.bottom - box.top, height),
    };
    return h("div", { class: person ? "outline match" : "outline", style }, label && h("span", { dir: "auto" }, label));
  });
  return h("div", { class: "marked" }, h("img", { src, alt }), outlines);
}

/** Pictures side by side, each given with its caption. */
export const compared = (...pairs) =>
  h(
    "div",
    { class: "compared" },
    pairs.filter(Boolean).map(([image, caption]) => h("figure", {}, image, h("figcaption", { dir: "auto" }, caption))),
  );
