// Makes the calls in calls.json, in order, and writes a line for each to outcomes.jsonl.
const { appendFileSync, readFileSync, writeFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { fileURLToPath } = require("node:url");
const { types } = require("node:util");
const { Script, createContext } = require("node:vm");
const { decode, describe, isPlain, shortened } = require("./values.cjs");

const LONGEST_TEXT = 20_000;
const MOST_ITEMS = 1000;
const MARK = "changed by the caller";
const plan = JSON.parse(readFileSync(`${__dirname}/calls.json`, "utf8"));
const attributes = Object.assign(Object.create(null), plan.attributes);
const scopes = new Map(); // for each path, a getter for each of its top-level names
const made = new Map();
const modules = new Map(); // for each file, what it exports
const [script, context] = [new Script("run()"), createContext({})];
const exit = process.exit.bind(process);
const inspector = new Session();
const altered = new Set();
let printed = "";

/** The file and the names under which a function is exported. Empty if it is not. */
function exportOf(member) {
  for (const [file, exported] of modules) {
    for (const [path, holder] of [[["default"], Object(exported.default)], [[], exported]]) {
      const name = Object.keys(holder).find((key) => holder[key] === member);
      if (name) return [file, ...path, name];
    }
  }
  return [];
}

function follow(start, names) {
  return names.reduce(([, member], name) => [member, member[name]], [undefined, start]);
}

/** A caller gets what is exported under the base's name, which may now be another function. */
function resolve(call) {
  const [path, name] = call.function.split("::");
  const [root, ...parts] = name.split(".");
  const declared = () => follow(scopes.get(path)[root](), parts);
  if (!call.from_outside) return declared();
  const [file, ...names] = (attributes[call.function] ??= exportOf(declared()[1]));
  return file ? follow(modules.get(file), names) : declared();
}

function bound(call, [receiver, ...given]) {
  const last = call.function.split(".").at(-1);
  if (receiver) {
    if (typeof receiver[last] === "function") return () => receiver[last](...given);
    return () => (given.length ? Reflect.set(receiver, last, given[0]) : receiver[last]);
  }
  const [owner, member] = resolve(call);
  if (typeof member !== "function") throw new Error("It is gone.");
  return call.constructs ? () => new member(...given) : () => member.apply(owner, given);
}

/** Whether a `throw` made it, and not a slip such as reading a property of undefined. */
function isDeliberate(error) {
  const [, file, line] = /^ +at (?:.* \()?(.+?):(\d+):\d+\)?$/m.exec(error?.stack) ?? [];
  try {
    const source = readFileSync(file.startsWith("file:") ? fileURLToPath(file) : file, "utf8");
    return /\bthrow\b|\bnew \w*Error\b/.test(source.split("\n")[line - 1]);
  } catch {
    return !types.isNativeError(error);
  }
}

function firstItems(generator) {
  const items = [];
  for (const item of generator) if (items.push(item) >= MOST_ITEMS) break;
  return items;
}

/** How many blocks of the project's code have run since this was last asked. */
function stepsTaken() {
  let scripts = [];
  inspector.post("Profiler.takePreciseCoverage", (_, taken) => (scripts = taken?.result ?? []));
  const own = scripts.filter(({ url }) => url.startsWith("file:") && !url.includes(__dirname));
  const blocks = own.flatMap(({ functions }) => functions).flatMap(({ ranges }) => ranges);
  return blocks.reduce((sum, { count }) => sum + count, 0);
}

/** Only a script can be stopped in an endless loop. */
async function timed(run) {
  const timeout = plan.seconds_a_call * 1000;
  let result, seconds, timer;
  context.run = () => {
    const began = process.hrtime.bigint();
    result = run();
    if (types.isGeneratorObject(result)) result = { yields: firstItems(result) };
    seconds = Number(process.hrtime.bigint() - began) / 1e9;
  };
  script.runInContext(context, { timeout, displayErrors: false });
  if (!types.isPromise(result)) return { result, seconds };
  const late = new Promise((_, reject) => {
    timer = setTimeout(reject, timeout, { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" });
  });
  const resolves = await Promise.race([result, late]).finally(() => clearTimeout(timer));
  return { result: { resolves }, seconds: 0 };
}

/** Change a result as its caller may, which shows if the next caller gets the same one. */
function alter(result) {
  for (const part of altered) {
    if (Array.isArray(part) && part.at(-1) === MARK) part.pop();
    else Reflect.deleteProperty(part, MARK);
  }
  altered.clear();
  const isData = (part) => Array.isArray(part) || (part && typeof part === "object" && isPlain(part));
  if (isData(result)) altered.add(result);
  for (const part of altered) {
    for (const inner of Object.values(part).filter(isData)) altered.add(inner);
    Reflect.set(part, Array.isArray(part) ? part.length : MARK, MARK);
  }
}

async function ending(call, run) {
  try {
    // Many calls take less time than it takes to time one, so steps are counted too.
    const counts = ["repeated", "similar"].includes(call.kind);
    if (counts) stepsTaken();
    const { result, seconds } = await timed(run);
    const steps = counts ? stepsTaken() : 0;
    const text = shortened(`returns ${describe(result, attributes)}`, LONGEST_TEXT);
    alter(call.kind === "repeated" ? result : null);
    if (call.kind === "recorded") made.set(call.id, result);
    return { text, seconds, steps };
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return { fault: "timeout" };
    const raised = String(error?.name ?? typeof error);
    const text = shortened(`throws ${describe(error, attributes)}`, LONGEST_TEXT);
    return { text, raised, deliberate: isDeliberate(error) };
  }
}

async function outcome(call) {
  try {
    const values = decode(call.arguments, made);
    const run = bound(call, values);
    const shown = values[0] ? values : values.slice(1);
    const given = describe(shown, attributes).slice(1, -1).slice(0, 200);
    printed = "";
    const ended = await ending(call, run);
    const after = describe(shown, attributes);
    const effects = `leaves the arguments ${after} and prints ${JSON.stringify(printed)}`;
    return { ...ended, given, effects: shortened(effects, LONGEST_TEXT) };
  } catch {
    return { fault: "unavailable" };
  }
}

function mainFile() {
  try {
    return require.resolve(process.cwd());
  } catch {
    return "";
  }
}

async function main() {
  process.tenetCalls = { register: (path, names) => scopes.set(path, names) };
  process.stdout.write = (text) => Boolean((printed += text));
  process.exit = (status) => {
    throw new Error(`process.exit(${status})`);
  };
  process.on("uncaughtException", () => {});
  inspector.connect();
  inspector.post("Profiler.enable");
  inspector.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  // A file that only a test runner can load is often there in built form too.
  for (const file of new Set([mainFile(), ...plan.calls.map((call) => call.module)])) {
    await import(file).then((exported) => modules.set(file, exported), () => {});
  }
  const spent = {};
  for (const call of plan.calls) {
    const group = `${call.kind} ${call.from_workload}`;
    const began = process.cpuUsage();
    const found = spent[group] > plan.seconds ? { fault: "timeout" } : await outcome(call);
    spent[group] = (spent[group] || 0) + process.cpuUsage(began).user / 1e6;
    appendFileSync(`${__dirname}/outcomes.jsonl`, `${JSON.stringify(found)}\n`);
  }
  writeFileSync(`${__dirname}/attributes.json`, JSON.stringify(attributes));
  exit(0);
}

main();
