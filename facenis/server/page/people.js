// Everyone who is enrolled, a page at a time.

import { call, withQuery } from "./api.js";
import { auditView } from "./audit.js";
import { h } from "./dom.js";
import { portrait } from "./pictures.js";
import { go, link, personLink } from "./route.js";
import { loadInto, state } from "./state.js";
import { button, heading, hint, row, waiting } from "./widgets.js";
import { counted, expiryOf } from "./words.js";

const PAGE_SIZE = 48;

const pageNumber = () => Math.max(Number.parseInt(state.route.query.page, 10) || 1, 1);

export const load = ({ search = "" }) =>
  loadInto("people", async () => {
    const response = await call(
      "GET",
      withQuery("people", { search, offset: (pageNumber() - 1) * PAGE_SIZE, limit: PAGE_SIZE }),
    );
    return { search, total: Number(response.headers.get("X-Total-Count")), listed: await response.json() };
  });

export function view({ search = "" }) {
  const { people } = state;
  const oninput = ({ target }) => go(link("people", { search: target.value }), { replace: true });
  return [
    h(
      "div",
      { class: "row spread" },
      heading(people ? `${counted(people.total, "person", "people")}${people.search && " found"}` : "People"),
      h("input", {
        type: "search",
        placeholder: "Find a name",
        "aria-label": "Find a name",
        dir: "auto",
        value: search,
        oninput,
      }),
    ),
    auditView(),
    people ? h("ul", { id: "cards", class: "cards" }, people.listed.map(card)) : waiting(),
    people?.total === 0 &&
      hint(
        people.search
          ? "Nobody has that name."
          : ["Nobody is enrolled yet. ", h("a", { href: link("enrol") }, "Enrol someone")],
      ),
    people && pager(search, Math.max(Math.ceil(people.total / PAGE_SIZE), 1)),
  ];
}

function card({ person, samples, expires_on: expiry }) {
  const details = [counted(samples, "photo"), expiry && expiryOf(expiry, state.setup.today)];
  const parts = [
    portrait(person),
    h("strong", { dir: "auto" }, person),
    details.map((text) => text && h("small", {}, text)),
  ];
  return h("li", { key: person }, h("a", { href: personLink(person) }, parts));
}

function pager(search, pages) {
  const page = pageNumber();
  const turn = (label, to) => {
    const show = () => {
      go(link("people", { search, page: to }));
      scrollTo(0, 0);
    };
    return button(label, show, { isBusy: to < 1 || to > pages });
  };
  return (
    (pages > 1 || page > 1) &&
    row(turn("Previous", Math.min(page - 1, pages)), `Page ${page} of ${pages}`, turn("Next", page + 1))
  );
}
