import { ask, call } from "./api.js";
import { $, attempt, counted, element, showFile } from "./dom.js";

const MOST_CARDS = 48;
let people = [];
let cards = new Map();
// One at a time, so that a full page of portraits does not crowd out the door's requests.
let portraits = Promise.resolve();

export async function loadPeople() {
  people = await ask("GET", "people");
  cards = new Map();
  showPeople();
}

export function showPeople() {
  const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const wanted = folded($("#filter").value.trim());
  const found = people.filter(({ person }) => folded(person).includes(wanted));
  cards = new Map(found.slice(0, MOST_CARDS).map((entry) => [entry, cards.get(entry) ?? card(entry)]));
  $("#count").textContent = counted(people.length, "person", "people");
  $("#cards").replaceChildren(...cards.values());
  let more = found.length > MOST_CARDS ? `And ${found.length - MOST_CARDS} more: type a name to find them.` : "";
  if (!found.length) more = people.length ? "Nobody has that name." : "Nobody is enrolled yet.";
  $("#more").textContent = more;
}

function card({ person, samples, expires_on: expiry }) {
  // The server ignores the space, which keeps a name such as ".." from being taken for a path.
  const name = encodeURIComponent(`${person} `);
  const image = element("img", { alt: "" });
  portraits = portraits
    .then(async () => image.isConnected && showFile(image, await (await call("GET", `portraits/${name}`)).blob()))
    .catch(() => {}); // the card works without its picture
  const remove = attempt(async () => {
    if (!confirm(`Erase ${person}? This cannot be undone.`)) return;
    await call("DELETE", `people/${name}`);
    await loadPeople();
  });
  return element(
    "li",
    {},
    image,
    element("strong", {}, person),
    element("small", {}, counted(samples, "photo", "photos"), expiry && `, not matched from ${expiry}`),
    element("button", { className: "danger", ariaLabel: `Remove ${person}`, onclick: remove }, "Remove"),
  );
}
