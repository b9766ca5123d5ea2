// Records which functions each test file calls. The source must have call probes for that.
const { appendFileSync, realpathSync } = require("node:fs");
const { relative } = require("node:path");
const { workerData } = require("node:worker_threads");

const { TENET_CALLS: record, TENET_ROOT: root } = process.env;
const realRoot = realpathSync(root);
const JEST = Symbol.for("$$jest-matchers-object");
const avaFile = workerData?.options?.file; // AVA deletes `options` before it loads the file
const seen = new Set();
let lastScope;
// A process that a test starts works for that test.
let current = JSON.parse(process.env.TENET_TEST || "{}");

/** The calls from now on are this file's. */
function begin(path) {
  const file = path ? relative(realRoot, path) : "";
  if (!record || file === current.file) return;
  current = { file };
  process.env.TENET_TEST = JSON.stringify(current);
  seen.clear();
}

/** Jest, Vitest and AVA give each test file a global scope of its own, which names the file. */
function called(number, scope) {
  if (scope === lastScope && seen.has(number)) return;
  lastScope = scope;
  const path = scope[JEST]?.state?.testPath ?? scope.__vitest_worker__?.filepath ?? avaFile;
  if (path) begin(path);
  seen.add(number);
  appendFileSync(record, `${JSON.stringify({ ...current, called: [number] })}\n`);
}

if (record) process._tenet_called = called;

module.exports = { begin };
