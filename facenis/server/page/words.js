export const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** One of the server's lower-case messages, as a sentence. */
export function sentence(text, { keepStart = false } = {}) {
  const start = keepStart ? text[0] : text[0].toUpperCase();
  return `${start}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;
}

/** As the camera's clock had it, wherever the browser is. */
export const timeOf = (moment) => moment.slice(11, 16);

export const dayOf = (day) => new Date(day).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });

export const expiryOf = (day, today) => (day <= today ? `Expired on ${dayOf(day)}` : `Expires on ${dayOf(day)}`);

export const STATUSES = {
  match: "Recognised",
  unknown: "Not recognised",
  ambiguous: "Could be two people",
  poor_quality: "Not clear enough",
};
