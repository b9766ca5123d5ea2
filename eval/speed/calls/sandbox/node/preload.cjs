// Loaded into every Node process, in place of the test reporter. Records the calls that the
// instrumented source reports: those from outside it, in order, and those to changed functions.
const { randomUUID } = require("node:crypto");
const { appendFileSync } = require("node:fs");
const job = require("./job.json");
const { className, encode, isPlain } = require("./values.cjs");

const TRIES_A_CALL = 10; // a workload may repeat its inputs without end
const record = process.env.TENET_REPORT;
const changed = new Set(job.changed);
const files = new Map(); // for each path in the repository, the file that holds its code, if built
const made = new WeakMap();
const counts = new Map();
const seen = new Set();
let reached = null; // the changed functions that the current call from outside has run
let capturing = false;

function callerFiles(below) {
  const [original, holder] = [Error.prepareStackTrace, {}];
  Error.prepareStackTrace = (_, sites) => sites.map((site) => site.getFileName());
  Error.captureStackTrace(holder, below);
  const { stack } = holder;
  Error.prepareStackTrace = original;
  return Array.isArray(stack) ? stack : [];
}

function register(path) {
  files.set(path, callerFiles(register)[0]);
}

function countOf(name, fromOutside) {
  const key = `${fromOutside} ${name}`;
  const most = fromOutside ? job.calls_from_outside : job.calls_from_inside;
  if (!counts.has(key)) counts.set(key, { calls: 0, tries: 0, most });
  return counts.get(key);
}

function hasRoom({ calls, tries, most }) {
  return calls < most && tries < TRIES_A_CALL * most;
}

function capture(name, fromOutside, receiver, given, constructs) {
  const count = countOf(name, fromOutside);
  if (!hasRoom(count)) return null;
  count.tries += 1;
  capturing = true;
  try {
    const owner = !constructs && name.includes(".prototype.") ? receiver() : undefined;
    const call = { function: name, from_outside: fromOutside, constructs };
    call.arguments = encode([owner, ...given], fromOutside ? made : null);
    const identity = JSON.stringify(call);
    if (seen.has(identity) || identity.length > job.largest_call) return null;
    if (!fromOutside) seen.add(identity);
    count.calls += 1;
    const module = files.get(name.split("::")[0]) ?? "";
    return { call: { ...call, id: randomUUID(), module }, identity };
  } catch {
    return null; // an argument that can't be copied, such as a callback
  } finally {
    capturing = false;
  }
}

function write(call) {
  appendFileSync(record, `${JSON.stringify(call)}\n`);
}

function finish({ call, identity }, result) {
  const isInstance = result && typeof result === "object" && !isPlain(result);
  if (isInstance && !(className(result) in globalThis)) {
    if (!made.has(result)) made.set(result, call.id);
  } else if (!identity.includes('"type":"made"')) seen.add(identity);
  write({ ...call, reached: [...reached] });
}

function isFromOutside(name) {
  if (reached) return false;
  if (!hasRoom(countOf(name, true))) return true; // it is not recorded, so the stack is spared
  const caller = callerFiles(enter).slice(1).find(Boolean);
  return ![...files.values()].includes(caller);
}

/** The function sets `result` on what this returns, and calls its `leave` at the end. */
function enter(name, receiver, given, constructs) {
  if (capturing) return {};
  if (!isFromOutside(name)) {
    if (!changed.has(name)) return {};
    reached?.add(name);
    const captured = capture(name, false, receiver, given, constructs);
    if (captured) write(captured.call);
    return {};
  }
  const captured = capture(name, true, receiver, given, constructs);
  reached = new Set(changed.has(name) ? [name] : []);
  return {
    leave() {
      try {
        if (captured) finish(captured, constructs ? receiver() : this.result);
      } catch {
        // A constructor threw before it had a `this`.
      }
      reached = null;
    },
  };
}

// On `process`, because Jest gives tests a copy of that, and other globals of their own.
if (record) process.tenetCalls = { register, enter };
