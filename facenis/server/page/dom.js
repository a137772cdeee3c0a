// Views describe the page with `h`, and `render` changes only what differs. So a field that is
// being typed in, an open fold and the focus all outlast a redraw.

const SVG_TAGS = new Set(["svg", "image"]);
const IS_PROPERTY = /^(on.*|value|defaultValue|srcObject|muted)$/;
const described = new WeakMap();

/** Strings among the children become text, never markup. `key` tells apart the items of a list. */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/** Make these the children of `root`. */
export function render(root, ...children) {
  const trail = [];
  for (let node = document.activeElement; node; node = node.parentElement) trail.push(node);
  patchChildren(root, children);
  // If the focused element went or moved, the focus stays with it or with the part that held it.
  if (document.activeElement === document.body && trail[0] !== document.body) {
    trail
      .find((node, index) => node.isConnected && (!index || node.hasAttribute("tabindex")))
      ?.focus({ preventScroll: true });
  }
}

/** Each child with a key. Absent children keep their places, so that the others' keys hold. */
function keyed(children, prefix = "") {
  return children.flatMap((child, index) => {
    if (Array.isArray(child)) return keyed(child, `${prefix}${index}.`);
    if (!child) return [];
    const item = child.tag ? child : { tag: "#text", props: {}, text: String(child) };
    return [{ ...item, key: `${prefix}${item.props.key ?? index} ${item.tag}` }];
  });
}

function patchChildren(parent, children) {
  const items = keyed(children);
  const wanted = new Set(items.map((item) => item.key));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = described.get(node)?.key;
    if (wanted.has(key) && !kept.has(key)) kept.set(key, node);
    else node.remove();
  }
  items.forEach((item, index) => {
    const node = kept.get(item.key) ?? create(item.tag);
    kept.delete(item.key);
    patch(node, item);
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function create(tag) {
  if (tag === "#text") return document.createTextNode("");
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function patch(node, item) {
  const before = described.get(node)?.props ?? {};
  described.set(node, item);
  if (item.tag === "#text") {
    if (node.data !== item.text) node.data = item.text;
    return;
  }
  for (const name of Object.keys({ ...before, ...item.props })) {
    const value = item.props[name];
    if (name === "key" || value === before[name] || (name === "value" && value === node.value)) continue;
    if (name === "style") Object.assign(node.style, value);
    else if (IS_PROPERTY.test(name)) node[name] = value ?? null;
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, item.children);
}
