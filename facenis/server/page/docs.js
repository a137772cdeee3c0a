// The API's page, drawn from its OpenAPI document.

import { h, render } from "./dom.js";
import { table } from "./widgets.js";

const api = await (await fetch("openapi.json")).json();
const { schemas } = api.components;
const nameOf = (schema) => schema.$ref.split("/").at(-1);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));
const article = (title, ...contents) => h("article", { class: "card" }, h("h3", {}, title), contents);

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(", ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.contentMediaType || schema.format === "binary" ? "file" : schema.type;
}

function field(name, schema, isOptional) {
  const type = isOptional ? `${typeOf(schema).replace(" or null", "")}, optional` : typeOf(schema);
  return [h("code", {}, name), type, prose(schema.description)];
}

const forms = new Set();
function fields(name, isForm) {
  const { properties = {}, required = [] } = schemas[name];
  if (isForm) forms.add(name);
  const rows = Object.entries(properties).map(([key, schema]) => field(key, schema, isForm && !required.includes(key)));
  return table([isForm ? "Form field" : "Field", "Type", ""], rows);
}

function operation(method, path, { description, parameters = [], requestBody, responses }) {
  const form = requestBody?.content["multipart/form-data"].schema;
  const answer = responses[200]?.content?.["application/json"]?.schema;
  const query = parameters.filter((one) => one.in === "query").map((one) => field(one.name, one.schema, !one.required));
  return article(
    [h("span", { class: "badge" }, method.toUpperCase()), ` ${path}`],
    h("p", {}, prose(description), answer && ` Returns: ${typeOf(answer)}.`),
    form && fields(nameOf(form), true),
    query.length && table(["In the query", "Type", ""], query),
  );
}

const example = `printf 'Authorization: Bearer %s' "$FACENIS_TOKEN" |
  curl -H @- -F photo=@door.jpg ${new URL("identify", location.href)}`;
const exampleAnswer = `[{"path": "door.jpg", "status": "match", "person": "Ana",
  "box": {"left": 210, "top": 96, "right": 380, "bottom": 266},
  "candidates": [{"person": "Ana", "score": 9.1}], "reason": null}]`;
const errors = Object.entries(api.paths["/identify"].post.responses).filter(([status]) => status >= 400);
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, about]) => operation(method, path, about)),
);

render(
  document.querySelector("main"),
  h("p", {}, prose(api.info.description)),
  article(
    "Example",
    h("p", {}, "The token is the end of the link that signs in."),
    h("pre", {}, example),
    h("pre", {}, exampleAnswer),
  ),
  article(
    "Errors",
    h("p", {}, prose('An error is `{"detail": "what is wrong, and what to do"}`.')),
    table(
      ["Status", "Cause"],
      errors.map(([status, { description }]) => [status, description]),
    ),
  ),
  h("h2", {}, "Calls"),
  operations,
  h("h2", {}, "Shapes"),
  Object.keys(schemas)
    .filter((name) => !forms.has(name))
    .map((name) => article(name, fields(name))),
);
