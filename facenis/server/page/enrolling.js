// Takes photos from chosen to stored. Each is a row of `state.rows`, whose `stage` is
// "waiting", "working", "stored" or "stuck".

import { ask, inTurn, profileOf } from "./api.js";
import { confirmed } from "./dialogs.js";
import { h } from "./dom.js";
import { compared, portrait } from "./pictures.js";
import { catchUp } from "./session.js";
import { state, tell, update } from "./state.js";
import { focusOn } from "./widgets.js";

let lastKey = 0;

export const typedName = () => state.name.trim();

export function addRows(photos) {
  const rows = photos.map((photo) => ({ key: ++lastKey, photo, fileName: photo.name, stage: "waiting" }));
  update({ rows: [...rows, ...state.rows] });
  for (const row of rows) inTurn(() => loadPreview(row)).catch(() => {}); // sending it will say what is wrong
  return rows;
}

const loadPreview = async (row) =>
  row.preview ?? update({ preview: await ask("POST", "preview", { photo: row.photo }) }, row);

export const dropRow = (row) => update({ rows: state.rows.filter((other) => other !== row) });

/** Whom photos are for. `exists` forbids making them anew, in case they are erased meanwhile. */
export const enrolled = (person) => ({ typed: person, person, exists: true });

/** Send rows to `target`, or else to whoever is in the name box now. */
export async function send(rows, { target, force = false } = {}) {
  const typed = typedName();
  const stages = rows.map((row) => row.stage);
  for (const row of rows) update({ stage: "working" }, row);
  try {
    target ??= await whoIsMeant(rows, typed);
  } finally {
    if (!target) rows.forEach((row, index) => update({ stage: stages[index] }, row));
  }
  if (!target) return;
  for (const row of rows) if (state.rows.includes(row)) await offer(row, target, force);
  // Or the next visitor's photo would be offered under this name.
  const isFinished = state.rows.every((row) => row.stage === "stored");
  if (isFinished && typedName() === typed) update({ name: "" });
  await catchUp();
}

async function whoIsMeant([first], typed) {
  if (!typed) {
    focusOn("#name");
    throw new Error("Type the person's name first. Their photos are kept below.");
  }
  if (first.target?.exists && first.target.typed === typed && first.outcome?.cause !== "not_enrolled")
    return first.target;
  const { person } = (await profileOf(typed)) ?? {};
  if (!person) return { typed, person: typed, exists: false };
  const body = () =>
    compared(
      [portrait(person), person],
      first.preview && [h("img", { src: first.preview.picture, alt: "" }), "The new photo"],
    );
  const choices = { yes: `Yes, add to ${person}`, no: "No, someone else" };
  if (await confirmed(`${person} is already enrolled. Is this the same person?`, body, choices))
    return { typed, person, exists: true };
  focusOn("#name");
  tell(`Give this person a name that differs from ${person}, such as with a surname or a department.`);
  return null;
}

async function offer(row, target, force) {
  update({ target, outcome: null, problem: null }, row);
  try {
    const { photo, face } = row;
    const [outcome] = await ask("POST", "people", {
      person: target.person,
      photo,
      face,
      force,
      create: !target.exists,
    });
    const isStored = ["enrolled", "duplicate"].includes(outcome.status);
    target.exists ||= isStored;
    if (outcome.cause === "several_faces") {
      await loadPreview(row);
      update({ faces: await ask("POST", "identify", { photo }) }, row);
    }
    update({ outcome, stage: isStored ? "stored" : "stuck" }, row);
  } catch (error) {
    update({ problem: error.message, stage: "stuck" }, row);
  }
}

/** Drop the rows of faces that have since been removed, or moved to another name. */
export async function dropStaleRows() {
  const stored = state.rows.filter((row) => row.stage === "stored");
  for (const person of new Set(stored.map((row) => row.outcome.person))) {
    const profile = await profileOf(person);
    const isKept = ({ sample }) => profile && (!sample || profile.samples.some((other) => other.sample === sample));
    stored.filter(({ outcome }) => outcome.person === person && !isKept(outcome)).forEach(dropRow);
  }
}
