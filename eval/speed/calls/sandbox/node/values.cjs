// JavaScript values as JSON that can be varied and replayed, and as text that can be compared.
const { createHash } = require("node:crypto");
const { inspect, types } = require("node:util");

const MOST_VALUES = 20_000;

/** Jest runs tests with its own `Object`, so prototypes are told apart by name. */
const className = (value) => Object.getPrototypeOf(value)?.constructor?.name ?? "NoPrototype";
const isPlain = (value) => ["Object", "NoPrototype"].includes(className(value));

/** Throws for what a replay can't make. `made` maps objects to the calls that returned them. */
function encode(value, made) {
  const each = (items) => Array.from(items, (item) => encode(item, made));
  if (value === null || ["string", "boolean"].includes(typeof value)) return value;
  if (value === undefined) return { type: "undefined" };
  if (typeof value === "number" && Number.isFinite(value) && !Object.is(value, -0)) return value;
  if (typeof value === "number") return { type: "number", text: inspect(value) };
  if (typeof value === "bigint") return { type: "bigint", text: String(value) };
  if (made?.has(value)) return { type: "made", by: made.get(value) };
  const type = typeof value === "object" && className(value);
  if (type === "Array") return each(value);
  if (type === "Set") return { type, items: each(value) };
  if (type === "Map") return { type, pairs: each(value) };
  if (type === "Date") return { type, text: String(value.getTime()) };
  if (type === "RegExp") return { type, text: value.source, flags: value.flags };
  if (type === "Buffer") return { type, items: value.toString("latin1") };
  if (type && isPlain(value)) return { type, pairs: each(Object.entries(value)) };
  throw new TypeError("This value can't be copied.");
}

function decode(value, made) {
  if (Array.isArray(value)) return value.map((item) => decode(item, made));
  if (value === null || typeof value !== "object") return value;
  const content = decode(value.items ?? value.pairs ?? value.text, made);
  if (value.type === "made" && !made.has(value.by)) throw new Error("Its maker failed.");
  return {
    undefined: () => undefined,
    number: () => Number(content),
    bigint: () => BigInt(content),
    made: () => made.get(value.by),
    Set: () => new Set(content),
    Map: () => new Map(content),
    Date: () => new Date(Number(content)),
    RegExp: () => new RegExp(content, value.flags),
    Buffer: () => Buffer.from(content, "latin1"),
    Object: () => Object.fromEntries(content),
    NoPrototype: () => Object.setPrototypeOf(Object.fromEntries(content), null),
  }[value.type]();
}

function publicNames(value) {
  const members = Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(value)));
  const getters = members.filter(([, member]) => member.get).map(([name]) => name);
  return [...Object.keys(value), ...getters].filter((name) => !name.startsWith("_"));
}

/**
 * What a caller can see of a value: types, order and public properties.
 * `attributes` has each class's names as the base had them, so a new one is no difference.
 */
function describe(root, attributes) {
  const open = new Set();
  let left = MOST_VALUES;

  function field(value, name) {
    try {
      return `${name}: ${text(value[name])}`;
    } catch (error) {
      return `${name}: <${error?.name}>`;
    }
  }

  function contents(value) {
    const name = className(value);
    if (Array.isArray(value)) return `[${value.map(text).join(", ")}]`;
    if (types.isMap(value) || types.isSet(value)) return name + text([...value]);
    if (ArrayBuffer.isView(value)) return `${name}(${Array.from(value)})`;
    if (types.isDate(value) || types.isRegExp(value)) return inspect(value);
    if (types.isNativeError(value)) return `${name}(${text(value.message)})`;
    const names = isPlain(value) ? Object.keys(value) : (attributes[name] ??= publicNames(value));
    const fields = names.map((each) => field(value, each)).join(", ");
    return `${name === "Object" ? "" : name}{${fields}}`;
  }

  function text(value) {
    left -= 1;
    if (typeof value === "function") return "function";
    if (typeof value === "string") return JSON.stringify(value);
    if (value === null || typeof value !== "object") return inspect(value);
    if (left < 0 || open.has(value)) return "...";
    open.add(value);
    try {
      return contents(value);
    } finally {
      open.delete(value);
    }
  }

  return text(root);
}

/** Texts that differ still differ afterwards. */
function shortened(text, length) {
  if (text.length <= length) return text;
  const hash = createHash("sha256").update(text).digest("hex").slice(0, 16);
  return `${text.slice(0, length)}...${hash}`;
}

module.exports = { className, decode, describe, encode, isPlain, shortened };
