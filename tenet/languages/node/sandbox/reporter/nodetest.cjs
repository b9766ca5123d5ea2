// node:test. Its options are fixed before a preload runs, and a --test-reporter in NODE_OPTIONS
// clashes with a script's own. So this listens to the root test in the process that runs the file.
const { createHook } = require("node:async_hooks");
const { ChildProcess } = require("node:child_process");
const { existsSync, readFileSync, realpathSync } = require("node:fs");
const { resolve } = require("node:path");
const calls = require("./calls.cjs");
const { claim, hideFromChildren, onClaim, record, recordBroken, seen } = require("./report.cjs");
const { wants } = require("./selection.cjs");

const CHECKS = /\b(assert[.\w]*|expect|(deep|strict|deepStrict)?equal|ok)\(|\.should\b|\bthrow\s/i;
const TESTS_OR_EXPORTS = /["']node:test["']|^[ \t]*(export\s|(module\.)?exports\b)/m;
const strayErrors = []; // those that belong to no test

function watch(entry) {
  const oneProcess = /test-isolation[= ]none/.test(process.execArgv.join(" "));
  if (process.env.NODE_TEST_CONTEXT && !wants(entry)) process.exit(0);
  if (process.env.NODE_TEST_CONTEXT) watchFile(entry);
  else if (process.execArgv.includes("--test") && !oneProcess) return skipUnwantedFiles();
  // Each test is an async resource, and the first one is the root.
  const hook = createHook({
    init(_id, type, _trigger, root) {
      if (type !== "Test") return;
      hook.disable();
      const startsChildren = !oneProcess && new Error().stack.includes("test_runner/runner");
      if (startsChildren || !claim()) return; // a script may call run() in place of --test
      if (!process.env.NODE_TEST_CONTEXT && !oneProcess) watchFile(entry);
      whenSet(root, "reporter", (events) => listen(events, oneProcess ? "" : entry));
    },
  }).enable();
  onClaim(() => hook.disable()); // it slows down every promise
}

/** `node --test` starts a Node for each file, which reports for itself. `true` starts sooner. */
function skipUnwantedFiles() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const isTestFile = options.envPairs?.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    const file = resolve(options.cwd ?? "", options.args.at(-1));
    const unwanted = isTestFile && existsSync(file) && !wants(realpathSync(file));
    return spawn.call(this, unwanted ? { ...options, file: "true", args: ["true"] } : options);
  };
}

/** The hook sees the root before its constructor has run. */
function whenSet(object, key, callback) {
  Object.defineProperty(object, key, {
    configurable: true,
    set(value) {
      if (!value) return;
      Object.defineProperty(object, key, { value, writable: true });
      callback(value);
    },
  });
}

function listen(events, entry) {
  const titles = [];
  events.on("test:start", ({ nesting, name }) => titles.splice(nesting, Infinity, name));
  for (const [event, status] of [["test:pass", "passed"], ["test:fail", "failed"]]) {
    events.on(event, ({ nesting, name, file, details, skip, todo, expectFailure }) => {
      const { error, type } = details ?? {};
      const errors = error ? [error.cause ?? error] : [];
      const excused = [skip, todo, expectFailure].some((mark) => mark || mark === "");
      const path = entry || file;
      if (!entry && resolve(name) === file) {
        if (error) recordBroken(file, errors); // in one process, a file stands as a test
      } else if (type !== "suite") {
        record(path, [...titles.slice(0, nesting), name], excused ? "skipped" : status, errors);
      } else if (error && !excused && error.failureType !== "subtestsFailed") {
        recordBroken(path, errors);
      }
    });
  }
}

/** Gives the file a result of its own where its tests don't explain how it ended. */
function watchFile(entry) {
  calls.begin(entry);
  hideFromChildren();
  process.on("uncaughtExceptionMonitor", (error) => strayErrors.push(error));
  process.on("exit", (code) => {
    const isScript = !seen.size && isAssertScript(entry);
    if (!(process.exitCode ?? code)) {
      if (isScript) record(entry, [], "passed");
    } else if (isScript && strayErrors[0]?.name === "AssertionError") {
      record(entry, [], "failed", strayErrors);
    } else if (!seen.has("failed") && !seen.has("uncollected")) {
      recordBroken(entry, strayErrors.length ? strayErrors : [`It exited with status ${code}.`]);
    }
  });
}

/** `node --test` also runs helpers and emptied test files, and passing those proves nothing. */
function isAssertScript(entry) {
  const source = readFileSync(entry, "utf8").replace(/^[ \t]*\/\/.*/gm, "");
  return CHECKS.test(source) && !TESTS_OR_EXPORTS.test(source);
}

module.exports = { watch };
