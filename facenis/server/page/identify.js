import { ask } from "./api.js";
import { $, attempt, badge, element, showFile } from "./dom.js";

let current;

export async function identify([photo]) {
  current = photo;
  const shot = $("#shot");
  const image = $("img", shot);
  shot.hidden = $("#explanation").hidden = true;
  $("#faces").replaceChildren();
  const [results, isShown] = await Promise.all([
    ask("POST", "identify", { photo }),
    showFile(image, photo),
  ]);
  // A slow answer must not put its name on a later photo.
  if (current !== photo) return;
  const labels = results.map((face, index) => face.person ?? (results.length > 1 ? `Face ${index + 1}` : ""));
  const outlines = results.map((face, index) => face.box && outline(face, labels[index], image));
  shot.replaceChildren(image, ...outlines.filter(Boolean));
  shot.hidden = !isShown;
  $("#faces").replaceChildren(...results.map((face, index) => line(face, labels[index], photo, index + 1)));
}

function outline({ box, status }, label, { naturalWidth, naturalHeight }) {
  const node = element("div", { className: `outline ${status}` }, label && element("span", {}, label));
  const share = (pixels, whole) => `${(100 * pixels) / whole}%`;
  Object.assign(node.style, {
    left: share(box.left, naturalWidth),
    top: share(box.top, naturalHeight),
    width: share(box.right - box.left, naturalWidth),
    height: share(box.bottom - box.top, naturalHeight),
  });
  return node;
}

function line(face, label, photo, number) {
  const explain = attempt(async () => {
    const why = await ask("POST", "explain", { photo, face: number });
    if (current !== photo) return;
    const picture = Object.assign($("#explanation"), { src: why.picture, alt: why.sentence, hidden: false });
    await picture.decode();
    picture.scrollIntoView({ block: "nearest" });
  });
  const detail = face.reason ?? `score ${face.candidates[0].score.toFixed(1)}`;
  return element(
    "li",
    {},
    element("div", {}, label && element("strong", {}, label), badge(face.status), element("small", {}, detail)),
    face.box && element("button", { onclick: explain }, "Why?"),
  );
}
