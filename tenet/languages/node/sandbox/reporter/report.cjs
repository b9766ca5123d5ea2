// The report file, and which runner in this process may write to it.
const { appendFileSync, realpathSync } = require("node:fs");
const { relative } = require("node:path");
const { inspect } = require("node:util");

const { TENET_REPORT: report, TENET_ROOT: root, TENET_PRELOAD: preload } = process.env;
const realRoot = realpathSync(root);
const DETAIL_LENGTH = 8000;
const seen = new Set();
const claimListeners = [];
let busy = false;

/** False if another runner is already running here: this one is then part of a test. */
function claim() {
  if (busy) return false;
  busy = true;
  hideFromChildren();
  for (const listener of claimListeners) listener();
  return true;
}

function onClaim(listener) {
  claimListeners.push(listener);
}

function hideFromChildren() {
  delete process.env.TENET_REPORT;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? "").replace(preload, "").trim();
  appendFileSync(report, "\n"); // tells a run without tests from a runner without a reporter
}

function release() {
  busy = false;
  process.env.TENET_REPORT = report;
  process.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} ${preload}`;
}

function explain(error) {
  if (!error || typeof error === "string") return error || "";
  if (typeof error.stack !== "string") return String(error.message ?? inspect(error));
  const { stack, message = "" } = error;
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

/** `titles` are the enclosing suites' and the test's own. Without any, it is the whole file. */
function record(path, titles, status, errors = []) {
  const file = path ? relative(realRoot, path) : "";
  const name = [file, titles.join(" ").trim()].filter(Boolean).join(": ");
  const detail = errors.map(explain).join("\n").slice(0, DETAIL_LENGTH);
  seen.add(status);
  appendFileSync(report, `${JSON.stringify({ name, status, detail, file })}\n`);
}

/** The file did not load, or failed outside its tests. */
function recordBroken(path, errors) {
  record(path, [], "uncollected", errors);
}

module.exports = { claim, onClaim, hideFromChildren, release, record, recordBroken, seen };
