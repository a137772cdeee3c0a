// A screen for visitors: it greets them from its own webcam, with a token that can do no more.

import { ask } from "./api.js";
import { h, render } from "./dom.js";
import { onUpdate, pause, state, update } from "./state.js";
import { startWebcam, takePhoto, webcamView } from "./webcam.js";

const SECONDS_BETWEEN_LOOKS = 0.3;
const SECONDS_TO_READ = 2;
const LOOKS_BEFORE_GIVING_UP = 6;

function takeToken() {
  if (location.hash.startsWith("#token=")) localStorage.setItem("kiosk", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
  // Visitors use this browser now, so it must not stay signed in to the rest.
  if (localStorage.getItem("kiosk")) localStorage.removeItem("token");
}

function message() {
  const { people = [], misses = 0 } = state.greeting ?? {};
  if (people.length) return `Welcome, ${new Intl.ListFormat("en-GB").format(people)}`;
  return misses >= LOOKS_BEFORE_GIVING_UP ? "Welcome. Please see reception." : "Please look at the camera";
}

onUpdate(() =>
  render(
    document.body,
    state.webcam && webcamView(),
    h(
      "p",
      { role: "status", class: state.greeting?.people.length ? "greeting match" : "greeting" },
      state.outage ?? message(),
    ),
    h("small", {}, "This screen recognises faces. It keeps no pictures."),
    !document.fullscreenElement &&
      document.fullscreenEnabled &&
      h("button", { onclick: () => document.documentElement.requestFullscreen() }, "Full screen"),
  ),
);

/** Someone is greeted only if two looks in a row name them. */
async function look() {
  const token = localStorage.getItem("kiosk");
  if (!token) throw new Error("To start the kiosk, open its link from the Live tab.");
  if (!state.webcam) await startWebcam();
  const { people: named, faces } = await ask("POST", "greet", { photo: await takePhoto() }, token);
  const before = state.greeting ?? { named: [], misses: 0 };
  const people = named.filter((name) => before.named.includes(name));
  update({ outage: null, greeting: { named, people, misses: faces && !named.length ? before.misses + 1 : 0 } });
}

addEventListener("fullscreenchange", () => update());
addEventListener("hashchange", takeToken);
takeToken();
update();
for (;;) {
  if (!document.hidden) await look().catch((error) => update({ outage: error.message, greeting: null }));
  await pause(state.outage || state.greeting?.people.length ? SECONDS_TO_READ : SECONDS_BETWEEN_LOOKS);
}
