import { h } from "./dom.js";
import { personLink } from "./route.js";
import { action } from "./state.js";

/** `isBusy` turns it off without `disabled`, which would drop the focus. */
export function button(label, work, { kind, isBusy, ...props } = {}) {
  const onclick = isBusy ? null : action(work);
  return h("button", { type: "button", class: kind, "aria-disabled": isBusy && "true", onclick, ...props }, label);
}

/** `work` is given the form's named fields. */
export function form(work, props, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    action(work)(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit, ...props }, children);
}

/** A button that opens the browser's file chooser. */
export function chooser(label, onPhotos, { multiple, kind } = {}) {
  const onchange = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) action(onPhotos)(files);
  };
  return [
    button(label, ({ target }) => target.nextSibling.click(), { kind }),
    h("input", { type: "file", accept: "image/*,.heic,.heif,.pgm", hidden: true, multiple, onchange }),
  ];
}

export const heading = (...text) => h("h2", { tabindex: -1, dir: "auto" }, text);
export const hint = (...text) => h("p", { class: "hint" }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const waiting = (text = "Loading…") => h("p", { class: "waiting" }, text);
export const nameLink = (name) => h("a", { href: personLink(name) }, h("bdi", {}, name));

export const table = (heads, rows) =>
  h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        heads.map((head) => h("th", {}, head)),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((cells) =>
        h(
          "tr",
          {},
          cells.map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  );

export const focusOn = (selector) => document.querySelector(selector)?.focus();
