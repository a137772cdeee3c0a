// The visit log, a day at a time.

import { ask, call, withQuery } from "./api.js";
import { h } from "./dom.js";
import { go, link } from "./route.js";
import { loadInto, state } from "./state.js";
import { button, heading, hint, nameLink, row, table, waiting } from "./widgets.js";
import { dayOf, timeOf } from "./words.js";

const A_DAY = 86_400_000;

export const isPolled = true;

const chosen = ({ day }) => (/^\d{4}-\d\d-\d\d$/.test(day) && Date.parse(day) ? day : state.setup.today);
const shifted = (day, days) => new Date(Date.parse(day) + days * A_DAY).toISOString().slice(0, 10);
const ofDay = (path, day, format = "json") => withQuery(path, { since: day, until: day, format });

export const load = (query) =>
  loadInto("log", async () => {
    const day = chosen(query);
    const [people, visits] = await Promise.all(["visits/daily", "visits"].map((path) => ask("GET", ofDay(path, day))));
    return { day, people, visits };
  });

async function download(path, day, name) {
  const href = URL.createObjectURL(await (await call("GET", ofDay(path, day, "csv"))).blob());
  Object.assign(document.createElement("a"), { href, download: `${name}-${day}.csv` }).click();
  URL.revokeObjectURL(href);
}

export function view(query) {
  const day = chosen(query);
  const log = state.log?.day === day && state.log;
  const show = (to, options) => go(link("log", { day: to }), options);
  // While a year is being typed it reads 0002, which is no reason to move.
  const onchange = ({ target }) => target.value >= "1" && show(target.value, { replace: true });
  const part = (title, path, name, contents) =>
    h(
      "section",
      { id: name, class: "card" },
      h(
        "div",
        { class: "row spread" },
        h("h3", {}, title),
        button("Download CSV", () => download(path, day, name)),
      ),
      contents,
    );
  return [
    heading(dayOf(day)),
    h(
      "div",
      { class: "stack" },
      row(
        button("←", () => show(shifted(day, -1)), { "aria-label": "The day before" }),
        h("input", { type: "date", "aria-label": "Day", value: day, max: state.setup.today, onchange }),
        button("→", () => show(shifted(day, 1)), { "aria-label": "The day after", isBusy: day >= state.setup.today }),
      ),
    ),
    !state.setup.is_logging && hint("This server is not logging visits. Whoever runs it can turn the log on."),
    !log && waiting(),
    log && !log.visits.length && hint("No visits are logged for this day."),
    log?.visits?.length && [
      part(
        "Who came",
        "visits/daily",
        "attendance",
        table(
          ["Person", "Arrived", "Last seen", "Visits"],
          log.people.map((one) => [nameLink(one.person), timeOf(one.first_seen), timeOf(one.last_seen), one.visits]),
        ),
      ),
      part(
        "Every visit",
        "visits",
        "visits",
        table(
          ["Person", "From", "To", "Camera"],
          log.visits.map((one) => [nameLink(one.person), timeOf(one.began_at), timeOf(one.ended_at), one.camera]),
        ),
      ),
    ],
  ];
}
