// The search for mistakes in the gallery, and what to do about each.

import { ask } from "./api.js";
import { merge, removePhoto } from "./changes.js";
import { h } from "./dom.js";
import { compared, portrait, samplePicture } from "./pictures.js";
import { state, update } from "./state.js";
import { button, hint, nameLink, row, waiting } from "./widgets.js";
import { counted } from "./words.js";

const MOST_SHOWN = 30;

async function check() {
  const findings = { list: null };
  update({ findings });
  try {
    update({ list: await ask("GET", "audit") }, findings);
  } finally {
    if (!findings.list && state.findings === findings) update({ findings: null });
  }
}

/** Findings that were asked for are brought up to date, or else dropped. */
export function onChange() {
  if (state.findings?.list && ["people", "person"].includes(state.route.view)) check().catch(() => {});
  else if (state.findings?.list) update({ findings: null });
}

/** The findings about one person, or about everyone. */
export function auditView(about) {
  const isRunning = state.findings?.list === null;
  const list = state.findings?.list?.filter(({ person, other }) => !about || [person, other].includes(about));
  return h(
    "div",
    { id: "audit", class: "stack", tabindex: -1, "aria-live": "polite" },
    row(
      button("Check for mistakes", check, { isBusy: isRunning }),
      list && button("Hide", () => update({ findings: null })),
    ),
    isRunning && waiting("Comparing every photo with the others…"),
    list &&
      hint(
        list.length
          ? `${counted(list.length, "thing")} to look at${list.length > MOST_SHOWN ? `; these ${MOST_SHOWN} matter most` : ""}.`
          : "No mistakes were found.",
      ),
    list && h("ul", {}, list.slice(0, MOST_SHOWN).map(findingView)),
  );
}

function findingView({ kind, person, other, sample, detail }) {
  const [one, another] = [nameLink(person), other && nameLink(other)];
  const words = {
    same_person: [one, " and ", another, " are probably one person."],
    look_alike: [one, " and ", another, " are alike enough to be confused. Add more photos of each."],
    two_people: ["The photos of ", one, " may show two different people. Remove those that are not theirs."],
    misfiled: ["This photo of ", one, other ? [" looks more like ", another, "."] : " looks like someone else."],
    unmatched: ["This photo of ", one, " could not be matched with their others. Check that it is them."],
    poor_sample: ["This photo of ", one, ` is ${detail}. Add a better one.`],
  };
  return h(
    "li",
    { key: [kind, person, other, sample].join(), class: "card" },
    h("p", {}, words[kind]),
    compared([sample ? samplePicture(person, sample) : portrait(person), person], other && [portrait(other), other]),
    row(
      kind === "same_person" && [
        button(`Keep the name ${person}`, () => merge(other, person)),
        button(`Keep the name ${other}`, () => merge(person, other)),
      ],
      sample && button("Remove this photo", () => removePhoto(person, sample)),
    ),
  );
}
