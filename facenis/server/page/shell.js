// What surrounds every view: the tabs, messages, the banner, and signing in.

import { storedToken } from "./api.js";
import { h } from "./dom.js";
import { link } from "./route.js";
import { signIn, signOut } from "./session.js";
import { state, update } from "./state.js";
import { button, form, heading, hint, waiting } from "./widgets.js";

const TABS = { live: "Live", log: "Log", identify: "Identify", enrol: "Enrol", people: "People" };

export function shell(current, contents) {
  const tab = ([name, label]) => h("a", { href: link(name), "aria-current": name === current && "page" }, label);
  return [
    h(
      "header",
      {},
      h("h1", {}, h("img", { src: "page/icon.svg", alt: "" }), "facenis"),
      state.setup && [h("nav", {}, Object.entries(TABS).map(tab)), button("Sign out", signOut)],
    ),
    h("div", {
      class: "progress",
      hidden: !state.working || Boolean(state.dialog),
      role: "progressbar",
      "aria-label": "Working",
    }),
    h(
      "main",
      { tabindex: -1 },
      messages(),
      state.setup ? [banner(), h("div", { key: state.route.view }, contents())] : entrance(),
    ),
    h(
      "footer",
      {},
      h(
        "span",
        {},
        h("strong", {}, "A photo held up to the camera can pass for the person."),
        " Do not let a face alone open a lock.",
      ),
      h("a", { href: "docs" }, "API"),
    ),
  ];
}

function messages() {
  const { notice, outage } = state;
  const close = h("button", { "aria-label": "Close the message", onclick: () => update({ notice: null }) }, "×");
  const box = (text, extra) => text && h("div", { class: "card" }, h("p", {}, text), extra);
  return h(
    "div",
    { id: "messages" },
    h(
      "div",
      { role: "alert", class: "bad" },
      box(outage),
      notice?.isProblem && notice.text !== outage && box(notice.text, close),
    ),
    h("div", { role: "status" }, notice && !notice.isProblem && box(notice.text, close)),
  );
}

function banner() {
  const { models } = state.setup;
  const cause = models === "missing" ? "The face models are not installed" : "The face models are not in use";
  const commands = [models === "missing" && "facenis models install", "facenis gallery rebuild --pipeline fused"];
  return (
    models !== "in_use" &&
    h(
      "details",
      { id: "banner", class: "card" },
      h(
        "summary",
        {},
        h("strong", {}, `${cause},`),
        " so people who do not look straight at the camera will mostly be missed. ",
        h("u", {}, "How to fix this"),
      ),
      h("p", {}, "Ask whoever runs the server to type this on it. Nobody has to be enrolled again."),
      h("pre", {}, commands.filter(Boolean).join("\n")),
    )
  );
}

function entrance() {
  if (storedToken()) return waiting();
  return [
    heading("Sign in"),
    hint("Open the link that the server showed when it started, or paste it here. Whoever set it up has the link."),
    form(
      ({ token }) => signIn(token),
      { class: "row" },
      h("input", {
        name: "token",
        type: "password",
        placeholder: "Paste the link",
        "aria-label": "Link or token",
        autocomplete: "off",
        required: true,
      }),
      h("button", { class: "primary" }, "Sign in"),
    ),
  ];
}
