// Questions that must be answered before going on.

import { ask, withQuery } from "./api.js";
import { h, render } from "./dom.js";
import { portrait } from "./pictures.js";
import { action, loadInto, state, update } from "./state.js";
import { hint, row, waiting } from "./widgets.js";

const MOST_CHOICES = 12;

/** `body` draws the question, and is given the function that answers it. Escape answers null. */
function open(title, body) {
  state.dialog?.answer(null);
  return new Promise((resolve) => {
    const answer = (value) => {
      update({ dialog: null });
      resolve(value);
    };
    update({ dialog: { title, body, answer } });
  });
}

export function drawDialog(node) {
  const { dialog } = state;
  if (!dialog) {
    if (node.open) node.close(); // which gives the focus back
    return render(node);
  }
  render(node, h("h2", { id: "question" }, dialog.title), dialog.body(dialog.answer));
  node.oncancel = () => dialog.answer(null);
  if (!node.open) node.showModal();
}

/** The focus starts on the answer that changes nothing. */
export const confirmed = (title, body, { yes, no = "Cancel", kind = "primary" }) =>
  open(title, (answer) => [
    body(),
    row(
      h("button", { class: kind, onclick: () => answer(true) }, yes),
      h("button", { autofocus: true, onclick: () => answer(false) }, no),
    ),
  ]);

/** The name of an enrolled person other than `except`, or null. */
export function choosePerson(title, { except, above } = {}) {
  const chosen = open(title, (answer) => {
    const found = state.dialog.found?.filter(({ person }) => person !== except);
    const choice = ({ person }) =>
      h(
        "li",
        { key: person },
        h("button", { "aria-label": person, onclick: () => answer(person) }, portrait(person), h("bdi", {}, person)),
      );
    return [
      above?.(),
      h("input", {
        type: "search",
        "aria-label": "Find a name",
        placeholder: "Find a name",
        autofocus: true,
        oninput: ({ target }) => find(target.value),
      }),
      found ? h("ul", { class: "cards small" }, found.slice(0, MOST_CHOICES).map(choice)) : waiting(),
      found?.length === 0 && hint("Nobody has that name."),
      found?.length > MOST_CHOICES && hint("Type a name to find others."),
      row(h("button", { onclick: () => answer(null) }, "Cancel")),
    ];
  });
  const { dialog } = state;
  const find = action((search) =>
    loadInto("found", () => ask("GET", withQuery("people", { search, limit: MOST_CHOICES + 2 })), dialog),
  );
  find("");
  return chosen;
}
