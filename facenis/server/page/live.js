// The door now: the cameras, today's arrivals, and the way to the kiosk.

import { ask, withQuery } from "./api.js";
import { confirmed } from "./dialogs.js";
import { h } from "./dom.js";
import { marked, portrait } from "./pictures.js";
import { link } from "./route.js";
import { signOut } from "./session.js";
import { loadInto, state, update } from "./state.js";
import { loadUnnamed, unnamedView } from "./unnamed.js";
import { button, heading, hint, nameLink } from "./widgets.js";
import { STATUSES, timeOf } from "./words.js";

const WITHOUT_A_PICTURE = {
  connecting: "Connecting…",
  watching: "Waiting for a picture…",
  lost: "No picture. Check the camera's power and cable; it comes back by itself.",
  finished: "The recording has ended.",
  failed: "This camera cannot be used. Tell whoever set it up.",
};

export const isPolled = true;

export const load = () =>
  Promise.all([
    loadInto("arrivals", () => ask("GET", withQuery("visits/daily", { since: "today", until: "today" }))),
    loadUnnamed(),
  ]);

/** A frame that cannot be had is dropped, since an old one would pass for the door as it is now. */
export async function loadFrames() {
  const frames = new Map();
  for (const { name } of state.cameras.filter((camera) => camera.state === "watching")) {
    frames.set(name, await ask("GET", `cameras/${encodeURIComponent(name)}/frame`).catch(() => null));
  }
  if (state.route.view === "live" && (frames.size || state.frames.size)) update({ frames });
}

export const view = () => [
  heading("At the door"),
  h(
    "div",
    { class: "live" },
    h(
      "div",
      {},
      state.cameras.length
        ? h("ul", { id: "cameras" }, state.cameras.map(cameraView))
        : hint("No cameras are set up. Whoever runs the server can add them, or this screen's webcam can be a kiosk."),
      unnamedView(),
    ),
    h("div", {}, arrivalsView(), kioskView()),
  ),
];

function cameraView({ name, state: condition }) {
  const frame = !state.outage && state.frames.get(name);
  const faces = frame && frame.faces.map((face) => ({ ...face, label: face.person ?? STATUSES[face.status] }));
  return h(
    "li",
    { key: name, class: "card" },
    h("h3", { dir: "auto" }, name),
    frame ? marked(frame, faces, `What ${name} sees`) : h("p", { class: "blank" }, WITHOUT_A_PICTURE[condition]),
  );
}

function arrivalsView() {
  const arrival = ({ person, first_seen: first, last_seen: last }) =>
    h(
      "li",
      { key: person, class: "line" },
      portrait(person),
      h(
        "div",
        {},
        h("strong", {}, nameLink(person)),
        h("small", {}, `Arrived ${timeOf(first)}, last seen ${timeOf(last)}`),
      ),
    );
  return h(
    "section",
    { id: "arrivals", class: "card" },
    h("h3", {}, "Today's arrivals"),
    !state.setup.is_logging && hint("Visits are not being logged. Whoever runs the server can turn the log on."),
    state.setup.is_logging && state.arrivals?.length === 0 && hint("Nobody yet."),
    h("ul", { class: "stack" }, state.arrivals?.toReversed().map(arrival)),
    h("p", {}, h("a", { href: link("log") }, "The log, day by day")),
  );
}

function kioskView() {
  const address = new URL(`kiosk#token=${state.setup.kiosk_token}`, location.href).href;
  async function start() {
    const body = () =>
      h(
        "p",
        {},
        "This browser is signed out, so that visitors cannot reach the list of people. To come back, you need the link that signs in.",
      );
    if (!(await confirmed("Make this screen a kiosk?", body, { yes: "Start the kiosk" }))) return;
    signOut(); // or Back could show this page as it was left
    location.replace(address);
  }
  return h(
    "section",
    { class: "card stack" },
    h("h3", {}, "Kiosk"),
    hint("A full screen that greets people by name from its own webcam. It can do nothing else, and logs no visits."),
    button("Make this screen a kiosk…", start),
    h(
      "label",
      {},
      "Link for another screen",
      h("input", { readonly: true, value: address, onfocus: ({ target }) => target.select() }),
    ),
  );
}
