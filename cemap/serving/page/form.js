// The form for an input that can be typed: a text, a row or a state with a field for each name, or else JSON.

import { make, note } from "./dom.js";

const MOST_FIELDS = 64; // of an array without names

// Gives its `fields`, and `read` and `write` for the value that is sent as `input`. An image has no form.
export function formFor(bundle) {
  if (bundle.form === "image") return null;
  if (bundle.form === "text") return textForm();
  const columns = columnsOf(bundle);
  return columns ? namedForm(bundle, columns) : jsonForm(bundle.inputs[0]);
}

// Pairs of a name and a rounded value, or null for an input that has no named fields.
export function namedValues(bundle, input) {
  const columns = input != null && columnsOf(bundle);
  if (!columns) return null;
  const shown = (value) => (typeof value === "number" ? rounded(value) : (value ?? "missing"));
  return valuesOf(input, columns).map((value, n) => [columns[n].name, String(shown(value))]);
}

const rounded = (value) => Number(Math.abs(value) < 100 ? value.toPrecision(3) : value.toFixed(1));
const valuesOf = (input, columns) => (Array.isArray(input) ? input : columns.map(({ name }) => input[name]));

function columnsOf({ form, columns, variables, inputs: [{ shape, dtype }] }) {
  if (form === "table") return columns;
  if (form !== "array" || shape?.length !== 1) return null;
  const isNamed = variables.length === shape[0];
  if (!isNamed && shape[0] > MOST_FIELDS) return null;
  const type = dtype === "bool" ? "boolean" : "number";
  return Array.from({ length: shape[0] }, (_, n) => ({ name: isNamed ? variables[n] : `value ${n + 1}`, type, categories: [] }));
}

function textForm() {
  const box = make("textarea", { rows: 5, required: true });
  return { fields: make("label", {}, "Text", box), read: () => box.value, write: (text) => (box.value = text) };
}

// In a table's row, an empty field is a missing value.
function namedForm({ form, inputs: [spec] }, columns) {
  const isRow = form === "table";
  const fields = columns.map((column, n) => field(column, n, !isRow));
  const values = () => fields.map(({ box, parse }) => (box.value === "" ? null : parse(box.value)));
  const labels = fields.map(({ box, hints }, n) => [make("label", {}, columns[n].name, box), hints]);
  return {
    fields: make("div", { className: "named" }, labels),
    read: () => (isRow ? Object.fromEntries(values().map((value, n) => [columns[n].name, value])) : values()),
    write: (input) => valuesOf(input, columns).forEach((value, n) => (fields[n].box.value = shortest(value, spec) ?? "")),
  };
}

// The categories are those that were seen, so they are offered and not required.
function field({ type, categories }, number, required) {
  const options = (values) => values.map((value) => make("option", { value }, String(value)));
  if (type === "number") return { box: make("input", { type, step: "any", required }), parse: Number };
  if (type === "boolean") return { box: make("select", { required }, options(["", true, false])), parse: (text) => text === "true" };
  const [box, hints] = [make("input", { required }), make("datalist", { id: `categories-${number}` }, options(categories))];
  box.setAttribute("list", hints.id);
  return { box, hints, parse: String };
}

// The fewest digits that give the same float32, so that 0.1 is not shown as 0.10000000149.
function shortest(value, { dtype }) {
  if (dtype !== "float32" || typeof value !== "number" || Number.isInteger(value)) return value;
  const candidates = Array.from({ length: 9 }, (_, n) => Number(value.toPrecision(n + 1)));
  return candidates.find((each) => Math.fround(each) === Math.fround(value));
}

function jsonForm(spec) {
  const box = make("textarea", { rows: 4, required: true, spellcheck: false, className: "code" });
  const read = () => {
    try {
      return JSON.parse(box.value);
    } catch {
      throw Object.assign(new Error(`The values are not valid JSON. Type ${shapeOf(spec)}.`), { refused: true });
    }
  };
  const fields = [make("label", {}, "Values, as JSON", box), note(`The network takes ${shapeOf(spec)}.`)];
  return { fields, read, write: (input) => (box.value = JSON.stringify(input)) };
}

function shapeOf({ shape, fields }) {
  if (fields) return `an object with ${Object.entries(fields).map(([name, field]) => `"${name}" (${shapeOf(field)})`).join(", ")}`;
  if (!shape) return "one input";
  return shape.length ? `an array of ${shape.join(" × ")} numbers` : "a number";
}
