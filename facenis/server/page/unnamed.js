// The last few minutes' unnamed visits, and saying who one of them was.

import { ask } from "./api.js";
import { choosePerson, confirmed } from "./dialogs.js";
import { h } from "./dom.js";
import { compared, forgetPicture, picture, portrait } from "./pictures.js";
import { catchUp } from "./session.js";
import { loadInto, state, tell } from "./state.js";
import { button, hint } from "./widgets.js";
import { counted, timeOf } from "./words.js";

const pathOf = (visit) => `unnamed/${visit.id}`;
const faceOf = (visit) => picture(pathOf(visit), "The visitor");

export async function loadUnnamed() {
  const before = state.unnamed;
  if (state.setup.unnamed_minutes) await loadInto("unnamed", () => ask("GET", "unnamed"));
  // The browser holds a stranger's picture no longer than the server does.
  for (const visit of before) if (!state.unnamed.some(({ id }) => id === visit.id)) forgetPicture(pathOf(visit));
}

export function unnamedView() {
  const minutes = state.setup.unnamed_minutes;
  const card = (visit) =>
    h(
      "li",
      { key: visit.id },
      h(
        "div",
        {},
        faceOf(visit),
        h("small", {}, [visit.clock && timeOf(visit.clock), visit.camera].filter(Boolean).join(", ")),
        button("That was…", () => assign(visit)),
      ),
    );
  return (
    minutes &&
    h(
      "section",
      { id: "unnamed", class: "card", tabindex: -1 },
      h("h3", {}, "Not recognised"),
      hint(
        `${state.unnamed.length ? "" : "Nobody just now. "}Pictures are forgotten after ${counted(minutes, "minute")}, unless you say who it was.`,
      ),
      h("ul", { class: "cards small" }, state.unnamed.map(card)),
    )
  );
}

async function assign(visit) {
  const person = await choosePerson("Who was that?", { above: () => compared([faceOf(visit), "The visitor"]) });
  if (!person) return;
  const asked = (title, text, yes) =>
    confirmed(title, () => [compared([faceOf(visit), "The visitor"], [portrait(person), person]), h("p", {}, text)], {
      yes,
    });
  const isLogged = state.setup.is_logging && visit.clock;
  const logged = isLogged ? ", and the visit is logged" : "";
  if (
    !(await asked(`Was that ${person}?`, `The picture is added to their photos${logged}.`, `Yes, that was ${person}`))
  )
    return;
  const send = (fields) => ask("POST", pathOf(visit), { person, ...fields });
  const isRefused = ({ status }) => ["refused", "error"].includes(status);
  const outcome = await send();
  let message = `The picture is added to ${person}${logged}.`;
  if (outcome.cause === "different_face") {
    const warning = `If it is someone else, they will be recognised as ${person} from now on.`;
    if (!(await asked(`This does not look like ${person}`, warning, "I am sure: add it"))) return;
    if (isRefused(await send({ force: true })))
      throw new Error(`The picture could not be added to ${person}. Try again.`);
  } else if (isRefused(outcome)) {
    const why = outcome.other
      ? `The picture looks more like ${outcome.other}.`
      : "The picture is not clear enough to keep.";
    if (!isLogged) throw new Error(`${why} Add a new photo of ${person} instead.`);
    if (!(await asked(`Log the visit as ${person} all the same?`, why, "Log it without the picture"))) return;
    await send({ enrol: false });
    message = `The visit is logged as ${person}.`;
  }
  await Promise.all([catchUp(), loadUnnamed()]);
  tell(message);
}
