import { ask } from "./api.js";
import { $, badge, element, showFile } from "./dom.js";

const FORCEABLE = "; --force enrols it anyway";
const SEVERAL = /^the photo has (\d+) faces/;

export async function enrol(photos) {
  const person = $("#name").value.trim();
  if (!person) {
    $("#name").focus();
    throw new Error("Type the person's name first.");
  }
  for (const photo of photos) {
    const thumbnail = element("img", { alt: "" });
    const text = element("div", {}, `${photo.name}…`);
    $("#enrolments").prepend(element("li", {}, thumbnail, text));
    showFile(thumbnail, photo).then((isShown) => (thumbnail.style.opacity = Number(isShown)));
    await offer(text, { person, photo });
  }
}

/** Send one photo, and say in `text` what became of it. */
async function offer(text, fields) {
  const [outcome] = await ask("POST", "people", fields).catch((error) => [
    { status: "error", person: fields.person, reason: error.message },
  ]);
  const retry = (label, more) => element("button", { onclick: () => offer(text, { ...fields, ...more }) }, label);
  let reason = outcome.reason ?? "";
  let choices = [];
  if (reason.endsWith(FORCEABLE)) {
    reason = reason.slice(0, -FORCEABLE.length);
    choices = [retry("Enrol anyway", { force: true })];
  } else if (SEVERAL.test(reason)) {
    const count = Number(reason.match(SEVERAL)[1]);
    reason = `it has ${count} faces; which one, from the left?`;
    choices = Array.from({ length: count }, (_, index) => retry(`Face ${index + 1}`, { face: index + 1 }));
  }
  text.replaceChildren(
    element("strong", {}, outcome.person),
    badge(outcome.status),
    element("small", {}, [fields.photo.name, reason].filter(Boolean).join(": ")),
    element("div", { className: "row" }, ...choices),
  );
}
