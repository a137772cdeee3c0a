// Starts the page, and connects the address, the server and the window to the views.
//
// A view is a module with `view(query)`. It may have `load(query)`, which `isPolled` repeats;
// `onPhotos(files)`; `onChange()`, for when the people have changed; and the `tab` that it is under.

import { storedToken } from "./api.js";
import * as audit from "./audit.js";
import { drawDialog } from "./dialogs.js";
import { render } from "./dom.js";
import * as enrol from "./enrol.js";
import * as identify from "./identify.js";
import * as live from "./live.js";
import * as log from "./log.js";
import * as people from "./people.js";
import * as person from "./person.js";
import { forgetPictures } from "./pictures.js";
import { currentRoute, go, link } from "./route.js";
import { catchUp, signIn, whenPeopleChange } from "./session.js";
import { shell } from "./shell.js";
import { action, onUpdate, pause, state, update } from "./state.js";
import { stopWebcam } from "./webcam.js";
import { focusOn } from "./widgets.js";

const VIEWS = new Map(Object.entries({ live, log, identify, enrol, people, person }));
const SECONDS_BETWEEN_POLLS = 2;
const SECONDS_BETWEEN_FRAMES = 0.2;

const current = () => (state.setup ? VIEWS.get(state.route.view) : null);

onUpdate(() => {
  render(
    document.querySelector("#page"),
    shell(current()?.tab ?? state.route.view, () => current()?.view(state.route.query)),
  );
  drawDialog(document.querySelector("dialog"));
});

async function load() {
  if (state.setup && !current()) go(link(state.cameras.length ? "live" : "identify"), { replace: true });
  else await current()?.load?.(state.route.query);
}

async function arrive() {
  const { hash } = location;
  if (hash.startsWith("#token=")) {
    history.replaceState(null, "", location.pathname);
    update({ route: currentRoute() });
    await signIn(hash).catch((error) => (storedToken() ? null : Promise.reject(error)));
  }
  const route = currentRoute();
  const isElsewhere = route.view !== state.route.view;
  state.dialog?.answer(null);
  stopWebcam();
  update({ route, frames: new Map() });
  if (isElsewhere) {
    focusOn("main h2");
    scrollTo(0, 0);
  }
  await load();
}

whenPeopleChange(async () => {
  forgetPictures();
  await Promise.all([identify.onChange(), enrol.onChange(), audit.onChange(), load()]);
});

async function every(seconds, work) {
  for (;;) {
    if (!document.hidden) await work().catch(() => {}); // `catchUp` reports an outage
    await pause(seconds);
  }
}

addEventListener("hashchange", action(arrive));
addEventListener("storage", catchUp); // another tab has signed in or out
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault(); // or the browser would show the photo in place of the page
  const photos = [...event.dataTransfer.files];
  if (!photos.length || !state.setup || state.dialog) return;
  if (!current()?.onPhotos) go(link("identify"));
  action(current().onPhotos)(photos);
});

await action(arrive)();
every(SECONDS_BETWEEN_POLLS, async () => {
  await catchUp();
  if (current()?.isPolled) await load();
});
every(SECONDS_BETWEEN_FRAMES, async () => current() === live && live.loadFrames());
