// Changes to an enrolled person. Whatever cannot be undone is asked first, with the faces on show.

import { ask, call, inPath, profileOf } from "./api.js";
import { confirmed } from "./dialogs.js";
import { h } from "./dom.js";
import { compared, portrait, samplePicture } from "./pictures.js";
import { go, link, personLink } from "./route.js";
import { catchUp } from "./session.js";
import { state, tell } from "./state.js";
import { dayOf } from "./words.js";

/** `next` is where to go if the person's own page, which is no more, is on show. */
async function finish(message, next) {
  if (next && state.route.view === "person") go(next, { replace: true });
  await catchUp();
  tell(message);
}

export async function erase(person, why = "") {
  const body = () => [
    compared([portrait(person), person]),
    h("p", {}, `${why}Their photos and visits are erased for good.`),
  ];
  if (!(await confirmed(`Erase ${person}?`, body, { yes: "Erase", kind: "danger" }))) return;
  await call("DELETE", `people/${inPath(person)}`);
  await finish(`${person} is erased.`, link("people"));
}

export async function removePhoto(person, sample) {
  const { samples = [] } = (await profileOf(person)) ?? {};
  if (samples.length === 1 && samples[0].sample === sample) return erase(person, "This is their only photo. ");
  const body = () => compared([samplePicture(person, sample), "It is erased for good."]);
  if (!(await confirmed(`Remove this photo of ${person}?`, body, { yes: "Remove the photo", kind: "danger" }))) return;
  await call("DELETE", `samples/${sample}/${inPath(person)}`);
  await finish("The photo is removed.");
}

export async function merge(person, into, why = "") {
  const body = () => [
    compared([portrait(person), person], [portrait(into), into]),
    h(
      "p",
      {},
      `${why}If they are, the photos and visits of ${person} go to ${into}, and the name ${person} is erased. If either has an expiry date, the earlier one applies. This cannot be undone.`,
    ),
  ];
  if (!(await confirmed("Are these the same person?", body, { yes: `Merge into ${into}` }))) return;
  await call("POST", "merge", { person, into });
  await finish(`${person} is merged into ${into}.`, personLink(into));
}

export async function rename(person, to) {
  try {
    const renamed = await ask("POST", "rename", { person, to });
    await finish(`${person} is now called ${renamed.person}.`, personLink(renamed.person));
  } catch (error) {
    if (!error.other) throw error;
    await merge(person, error.other, "That name is taken: if they are not, cancel and choose another. ");
  }
}

export async function expire(person, day) {
  await call("POST", "expire", { person, day: day || "never" });
  await finish(day ? `${person} is not recognised from ${dayOf(day)} on.` : `${person} does not expire.`);
}
