import { $, element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const nameOf = (schema) => schema.$ref.split("/").at(-1);
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(", ");
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return schema.contentMediaType || schema.format === "binary" ? "file" : schema.type;
}

const forms = new Set();
function fields(name, isForm) {
  const { properties, required = [] } = api.components.schemas[name];
  const rows = Object.entries(properties).map(([field, schema]) => {
    const type = typeOf(schema);
    const cells = [
      [element("code", {}, field)],
      [isForm && !required.includes(field) ? `${type.replace(" or null", "")}, optional` : type],
      prose(schema.description),
    ];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
  });
  if (isForm) forms.add(name);
  return element("table", {}, ...rows);
}

function operation(method, path, { description, requestBody, responses }) {
  const form = requestBody?.content["multipart/form-data"].schema;
  const answer = responses[200]?.content?.["application/json"]?.schema;
  return element(
    "article",
    {},
    element("h3", {}, element("span", { className: "badge" }, method.toUpperCase()), ` ${path}`),
    element("p", {}, ...prose(description), answer && ` Returns: ${typeOf(answer)}.`),
    form && fields(nameOf(form), true),
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, about]) => operation(method, path, about)),
);
const shapes = Object.keys(api.components.schemas)
  .filter((name) => !forms.has(name))
  .map((name) => element("article", {}, element("h3", {}, name), fields(name)));
$("main").append(element("p", {}, ...prose(api.info.description)), ...operations, element("h2", {}, "Shapes"), ...shapes);
