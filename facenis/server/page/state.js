// All that the page knows. Views only read it; `update` changes it and redraws.

const signedOut = () => ({
  setup: null, // from the server, once signed in
  cameras: [],
  notice: null, // { text, isProblem }
  outage: null, // why the server cannot be asked just now
  working: 0, // actions under way
  dialog: null,
  webcam: null,
  pictures: new Map(),
  frames: new Map(),
  arrivals: null,
  unnamed: [],
  log: null,
  shot: null, // the photo to identify, and its answer
  name: "", // of whoever is being enrolled
  rows: [], // their photos
  people: null,
  profile: null,
  findings: null,
  greeting: null,
});

export const state = { route: { view: "", query: {} }, ...signedOut() };

let draw = () => {};
export const onUpdate = (listener) => (draw = listener);

/** Change the state, or one `part` of it such as a row. */
export function update(changes = {}, part = state) {
  Object.assign(part, changes);
  draw();
}

export function forgetAll() {
  turns.clear();
  update(signedOut());
}

const turns = new Map();

/** Put what `load` gives under `key`, unless a newer load of that key has begun meanwhile. */
export async function loadInto(key, load, part = state) {
  const turn = {};
  turns.set(key, turn);
  const value = await load();
  if (turns.get(key) === turn) update({ [key]: value }, part);
}

export const tell = (text) => update({ notice: { text } });
export const complain = (text) => update({ notice: { text, isProblem: true } });

/** An event handler that shows that it is working, and why it failed. */
export const action =
  (work) =>
  async (...values) => {
    update({ notice: null, working: state.working + 1 });
    try {
      await work(...values);
    } catch (error) {
      complain(error.message);
    } finally {
      update({ working: Math.max(state.working - 1, 0) });
    }
  };

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
