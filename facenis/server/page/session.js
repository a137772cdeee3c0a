// Signing in and out, and keeping up with the server.

import { ask, call, storedToken } from "./api.js";
import { forgetPictures } from "./pictures.js";
import { complain, forgetAll, state, update } from "./state.js";
import { stopWebcam } from "./webcam.js";

let onChange = async () => {};
/** `listener` is called when the people have changed, here or anywhere else. */
export const whenPeopleChange = (listener) => (onChange = listener);

export async function signIn(linkOrToken) {
  const token = linkOrToken.split("#token=").at(-1).trim();
  await call("GET", "setup", undefined, token); // so that a stale link signs no other tab out
  localStorage.setItem("token", token);
  await catchUp();
}

export function signOut() {
  localStorage.removeItem("token");
  state.dialog?.answer(null);
  stopWebcam();
  forgetPictures();
  forgetAll();
}

let last = Promise.resolve();

/** Ask what has changed. Calls take turns, so that an old answer cannot follow a newer one. */
export const catchUp = () => (last = last.then(askForChanges));

async function askForChanges() {
  const token = storedToken();
  if (!token) return state.setup && signOut();
  try {
    const [setup, cameras] = await Promise.all([ask("GET", "setup"), ask("GET", "cameras")]);
    if (token !== storedToken()) return;
    const before = state.setup;
    const isNews = setup.stamp !== before?.stamp || state.outage;
    update({ setup, cameras, outage: null });
    if (isNews) await onChange();
  } catch (error) {
    if (token !== storedToken()) return;
    if (error.status !== 401) return update({ outage: error.message });
    signOut();
    complain(error.message);
  }
}
