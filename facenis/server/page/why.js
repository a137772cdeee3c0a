// Why a face got its answer: plain words beside the faces, with the scores folded away.

import { h } from "./dom.js";
import { compared, samplePicture } from "./pictures.js";
import { hint, table } from "./widgets.js";

export function whyView({ result, summary, advice, sentence, steps, nearest_samples: samples }, face) {
  const nearest = result.candidates
    .slice(0, result.status === "ambiguous" ? 2 : 1)
    .map(({ person }, index) => [
      samplePicture(person, samples[index]),
      result.person ? person : `Most alike: ${person}`,
    ]);
  return h(
    "div",
    { class: "why" },
    h("p", {}, h("strong", {}, summary)),
    advice && h("p", {}, advice),
    compared([face, "This photo"], ...nearest),
    h(
      "details",
      {},
      h("summary", {}, "Technical details"),
      h("p", {}, sentence),
      table(
        ["Person", "Score"],
        result.candidates.map(({ person, score }) => [h("bdi", {}, person), score.toFixed(2)]),
      ),
      hint("About one stranger in 1,000 scores 3 against a given person, and one in 10,000 scores 4."),
      compared(
        ...steps.map(({ picture, caption, detail }) => [h("img", { src: picture, alt: "" }), `${caption}: ${detail}`]),
      ),
    ),
  );
}
