export const $ = (selector, root = document) => root.querySelector(selector);

/** Strings among the children become text, never markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const badge = (status) =>
  element("span", { className: `badge ${status}` }, status.replace("_", " "));

export const counted = (number, one, many) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** Show a file. A browser cannot show every kind that facenis reads. */
export function showFile(image, file) {
  const url = URL.createObjectURL(file);
  image.src = url;
  return image
    .decode()
    .then(() => true, () => false)
    .finally(() => URL.revokeObjectURL(url));
}

export function complain(message = "") {
  Object.assign($("#problem"), { textContent: message, hidden: !message });
}

/** An event handler whose failure is shown on the page. */
export const attempt = (action) => async (...values) => {
  complain();
  try {
    await action(...values);
  } catch (error) {
    complain(error.message);
  }
};
