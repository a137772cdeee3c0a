// Calls to the server. Their errors are sentences for the user.

import { sentence } from "./words.js";

const LARGEST_PHOTO = 24_900_000; // the server's limit, less the form around the photo
const NO_ANSWER = "The server does not answer. Check that it is running, and try again.";
const BY_STATUS = {
  401: "That link no longer works: it changes when the server starts again. Ask for the new one.",
  403: "That link only opens the kiosk. Ask for the one that signs in.",
  408: "The photo took too long to send. Try again.",
  500: "Something went wrong on the server. Try again, and tell whoever set it up if it goes on.",
  503: "The server is busy, or cannot open its list of people. Try again, and tell whoever set it up if it goes on.",
};

// Local storage belongs to this port alone; a cookie would go to every port of the machine.
export const storedToken = () => localStorage.getItem("token");

/** The server ignores the space, which keeps a name such as ".." from being taken for a path. */
export const inPath = (name) => encodeURIComponent(`${name} `);
export const withQuery = (path, query) => `${path}?${new URLSearchParams(query)}`;

/** An error has the answer's `status`, and `other` where someone is in the way. */
export async function call(method, path, fields, token = storedToken()) {
  if (fields?.photo?.size > LARGEST_PHOTO)
    throw new Error(`${fields.photo.name} is over 25 MB. Choose a smaller copy.`);
  const body = fields && new FormData();
  for (const [name, value] of Object.entries(fields ?? {})) if (value != null) body.append(name, value);
  const headers = { Authorization: `Bearer ${encodeURI(token)}` };
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  const { status } = response;
  const { detail, other } = await response.json().catch(() => ({}));
  // A message about a photo starts with its file's name, which keeps its spelling.
  const said = detail && sentence(detail, { keepStart: Boolean(fields?.photo) });
  throw Object.assign(new Error(BY_STATUS[status] ?? said ?? NO_ANSWER), { status, other });
}

export const ask = async (...request) => (await call(...request)).json();

/** Null if nobody has that name. */
export const profileOf = (name) =>
  ask("GET", `people/${inPath(name)}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

const lanes = [Promise.resolve(), Promise.resolve()];

/** Two at a time, so that a page of pictures does not crowd out the door's requests. */
export function inTurn(request) {
  const answer = lanes.shift().then(request);
  lanes.push(answer.catch(() => {}));
  return answer;
}
