// One person: their photos, and every change that can be made to them.

import { profileOf } from "./api.js";
import { auditView } from "./audit.js";
import { erase, expire, merge, removePhoto, rename } from "./changes.js";
import { choosePerson } from "./dialogs.js";
import { h } from "./dom.js";
import { addRows, enrolled, send } from "./enrolling.js";
import { samplePicture } from "./pictures.js";
import { go, link } from "./route.js";
import { loadInto, state, update } from "./state.js";
import { button, chooser, form, heading, hint, row, waiting } from "./widgets.js";
import { dayOf, expiryOf, sentence } from "./words.js";

export const tab = "people";

export const load = ({ name }) => loadInto("profile", async () => ({ name, found: name && (await profileOf(name)) }));

const shown = () => (state.profile && state.profile.name === state.route.query.name ? state.profile : null);

/** They go to the Enrol tab, which shows what became of each. */
export async function onPhotos(photos) {
  const person = shown()?.found?.person;
  if (!person) return;
  go(link("enrol"));
  update({ name: person });
  await send(addRows(photos), { target: enrolled(person) });
}

export function view({ name }) {
  const profile = shown();
  return [
    h("p", {}, h("a", { href: link("people") }, "← All people")),
    heading(profile?.found?.person ?? name),
    !profile && waiting(),
    profile && !profile.found && hint("Nobody of this name is enrolled. They may have been renamed or erased."),
    profile?.found && h("div", { key: profile.found.person }, details(profile.found)),
  ];
}

function details({ person, external_id: id, expires_on: expiry, samples, advice }) {
  async function chooseAndMerge() {
    const into = await choosePerson(`Who is ${person} the same person as?`, { except: person });
    if (into) await merge(person, into);
  }
  const useWebcam = () => {
    update({ name: person });
    go(link("enrol"));
  };
  return [
    hint(
      [
        id && `Roster id ${id}.`,
        expiry && `${expiryOf(expiry, state.setup.today)}.`,
        ...advice.map((text) => sentence(text)),
      ]
        .filter(Boolean)
        .join(" "),
    ),
    h(
      "ul",
      { id: "samples", class: "cards", tabindex: -1 },
      samples.map((sample) => sampleCard(person, sample)),
    ),
    row(
      chooser("Add photos…", onPhotos, { multiple: true, kind: "primary" }),
      button("Add from the webcam", useWebcam),
    ),
    auditView(person),
    h(
      "div",
      { class: "columns" },
      form(
        ({ to }) => rename(person, to),
        { class: "card stack" },
        h(
          "label",
          {},
          "Name",
          h("input", {
            name: "to",
            defaultValue: person,
            required: true,
            maxlength: 200,
            dir: "auto",
            autocomplete: "off",
          }),
        ),
        row(h("button", {}, "Rename"), button("Merge with someone…", chooseAndMerge)),
      ),
      form(
        ({ day }) => expire(person, day),
        { class: "card stack" },
        h(
          "label",
          {},
          "Stop recognising them from",
          h("input", { key: expiry, type: "date", name: "day", defaultValue: expiry ?? "", required: true }),
        ),
        row(h("button", {}, "Set the expiry"), expiry && button("Never expire", () => expire(person, null))),
      ),
    ),
    h(
      "p",
      {},
      button("Erase this person…", () => erase(person), { kind: "danger" }),
    ),
  ];
}

const sampleCard = (person, { sample, added_at: added, faults }) =>
  h(
    "li",
    { key: sample },
    h(
      "div",
      {},
      samplePicture(person, sample),
      h("small", {}, `Added ${dayOf(added)}`),
      faults.length && h("small", { class: "bad" }, sentence(faults.join(", "))),
      button("Remove", () => removePhoto(person, sample)),
    ),
  );
