// Enrolling: the form, and what became of each photo with the ways on from there.

import { removePhoto } from "./changes.js";
import { h } from "./dom.js";
import { addRows, dropRow, dropStaleRows, enrolled, send, typedName } from "./enrolling.js";
import { picker } from "./picker.js";
import { compared, faceIn, portrait, samplePicture } from "./pictures.js";
import { state, update } from "./state.js";
import { button, form, heading, hint, nameLink, row as buttons, waiting } from "./widgets.js";
import { counted, sentence } from "./words.js";

export const onPhotos = addRows;
export const onChange = dropStaleRows;

const waitingRows = () => state.rows.filter((row) => row.stage === "waiting");

async function submit() {
  if (!waitingRows().length) throw new Error("Choose or take a photo first.");
  const sent = send(waitingRows());
  document.querySelector("#rows li")?.scrollIntoView({ block: "nearest" });
  await sent;
}

export function view() {
  const count = waitingRows().length;
  const oninput = ({ target }) => update({ name: target.value });
  return [
    heading("Enrol someone"),
    hint("Only with their agreement. One photo is enough; two or three from different days do better."),
    h(
      "div",
      { class: "columns" },
      form(
        submit,
        { class: "stack" },
        h(
          "label",
          {},
          "Name",
          h("input", { id: "name", maxlength: 200, autocomplete: "off", dir: "auto", value: state.name, oninput }),
        ),
        picker(onPhotos, { multiple: true }),
        h("button", { id: "enrol", class: "primary" }, count ? `Enrol ${counted(count, "photo")}` : "Enrol"),
      ),
      h("ul", { id: "rows", "aria-live": "polite", tabindex: -1 }, state.rows.map(rowView)),
    ),
  ];
}

function thumbnail({ stage, outcome, preview, faces, face }) {
  if (stage === "stored" && outcome.sample) return samplePicture(outcome.person, outcome.sample);
  if (!preview) return h("span", { class: "face" });
  const box = face ? faces[face - 1].box : outcome?.box;
  return box ? faceIn(preview, box) : h("img", { class: "face", src: preview.picture, alt: "" });
}

function rowView(row) {
  const [title, ...rest] = { waiting: waitingView, working: workingView, stored: storedView, stuck: stuckView }[
    row.stage
  ](row);
  return h(
    "li",
    { key: row.key, class: `card ${row.stage}`, tabindex: -1 },
    h("div", { class: "line" }, thumbnail(row), h("div", {}, h("strong", {}, title), h("small", {}, row.fileName))),
    h("div", { key: row.stage }, rest),
  );
}

const discard = (row) => button("Discard", () => dropRow(row));
const waitingView = (row) => [typedName() ? "Ready: press Enrol" : "Waiting for a name", buttons(discard(row))];
const workingView = () => ["Working", waiting("Checking the photo…")];

function storedView({ outcome: { status, person, sample, reason } }) {
  if (status === "duplicate") return [[nameLink(person), " has this photo already"]];
  return [
    ["Stored as ", nameLink(person)],
    reason && h("p", { class: "bad" }, sentence(reason)),
    buttons(button("Undo", () => removePhoto(person, sample))),
  ];
}

function stuckView(row) {
  const name = typedName();
  const retry = button(name ? `Try again as ${name}` : "Try again", () => send([row]));
  // A guard is overruled only for the name that it objected to. Another name is checked afresh.
  const overrule = (label) => (name === row.target.typed ? button(label, () => send([row], { force: true })) : retry);
  const [text, shown, ...ways] = row.problem ? [row.problem, null, retry] : refusal(row, retry, overrule);
  const repick =
    row.face &&
    button("Pick another face", () => update({ face: null, problem: null, outcome: { cause: "several_faces" } }, row));
  return ["Not stored", h("p", {}, text), shown, buttons(ways, repick, discard(row))];
}

/** What is wrong, a picture of it if that helps, and the buttons for the ways out. */
function refusal(row, retry, overrule) {
  const { cause, other, person, reason } = row.outcome;
  switch (cause) {
    case "several_faces":
      return [
        `This photo has ${row.faces.length} faces. Which one is ${typedName() || "to be enrolled"}?`,
        faceChoices(row),
      ];
    case "same_face":
      return [
        `This looks like ${other}, who is already enrolled. Someone who is enrolled under two names is recognised as neither.`,
        compared([portrait(other), other]),
        button(`Add the photo to ${other}`, () => send([row], { target: enrolled(other) }), { kind: "primary" }),
        overrule(`This is someone else: enrol as ${person}`),
      ];
    case "same_photo":
      return [
        [
          "This very photo is already enrolled as ",
          nameLink(other),
          ". If that name is wrong, open them and change it.",
        ],
        compared([portrait(other), other]),
        retry,
      ];
    case "different_face":
      return [
        `This does not look like ${person}. If it is someone else, correct the name.`,
        compared([portrait(person), person]),
        overrule(`It is ${person}: add it anyway`),
      ];
    case "poor_photo":
      return [
        `${sentence(reason.split(";")[0])} Take a closer, sharper photo if you can.`,
        null,
        overrule(`Enrol it anyway as ${person}`),
      ];
    case "no_face":
      return ["No face was found. Take a photo from closer, facing the camera."];
    case "not_enrolled":
      return [
        `${person} was erased or renamed before this photo could be added. Trying again enrols a new person.`,
        null,
        retry,
      ];
    default:
      return [`This file cannot be used. ${sentence(reason)}`, null, retry];
  }
}

function faceChoices(row) {
  const choice = ({ box, person }, index) => {
    const label = `Face ${index + 1}${person ? `: looks like ${person}` : ""}`;
    const pick = async () => {
      update({ face: index + 1 }, row);
      try {
        await send([row]);
      } finally {
        if (row.outcome?.cause === "several_faces") update({ face: null }, row); // it was not sent
      }
    };
    return h("li", {}, button([faceIn(row.preview, box), label], pick));
  };
  return h("ul", { class: "cards small" }, row.faces.map(choice));
}
