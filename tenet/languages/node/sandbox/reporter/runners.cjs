// For each runner: record every test, and go on after a failure. Its own output is left alone.
const { join, relative, resolve } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { claim, release, record, recordBroken } = require("./report.cjs");
const calls = require("./calls.cjs");
const only = require("./selection.cjs");

function jest(core) {
  async function runCLI(argv, ...rest) {
    if (!claim()) return core.runCLI(argv, ...rest);
    const outcome = await core.runCLI({ ...forJest(argv), bail: 0 }, ...rest).finally(release);
    outcome.results.testResults.forEach(recordJestFile);
    return outcome;
  }
  return new Proxy({}, { get: (_, key) => (key === "runCLI" ? runCLI : core[key]) });
}

/** The command's own filters stay in force. */
function forJest(argv) {
  if (!only.files.length) return argv;
  const filtered = argv._?.length || argv.testPathPattern || argv.testPathPatterns;
  return {
    ...argv,
    _: filtered ? argv._ : only.files.map(only.escaped),
    testNamePattern: argv.testNamePattern ?? only.namePattern,
    passWithNoTests: true,
  };
}

function recordJestFile({ testFilePath: file, testResults, testExecError, failureMessage }) {
  if (testExecError) recordBroken(file, [failureMessage || testExecError]);
  for (const { fullName, status, failing, failureMessages } of testResults) {
    const counts = status === "failed" || (status === "passed" && !failing);
    record(file, [fullName], counts ? status : "skipped", failureMessages);
  }
}

function vitest() {
  const { argv } = process;
  if (["bench", "list", "init"].includes(argv[2]) || !claim()) return;
  const bail = argv.findIndex((word) => /^--bail(=|$)/.test(word));
  if (bail >= 0) argv.splice(bail, /^\d+$/.test(argv[bail + 1]) ? 2 : 1);
  const human = has(/^--reporters?\b/) ? [] : ["--reporter=default"];
  addOptions("--bail=0", ...human, `--reporter=${join(__dirname, "vitest.mjs")}`);
  if (only.files.length && !has(/^--passWithNoTests/)) addOptions("--passWithNoTests=true");
  if (only.namePattern && !has(/^(-t|--testNamePattern)\b/)) {
    addOptions(`--testNamePattern=${only.namePattern}`);
  }
  addOptions(...selectedFiles());
  // Vitest loads the reporter through its own module system, which would make a second report.cjs.
  globalThis[Symbol.for("tenet.report")] = { record, recordBroken };
}

function has(option) {
  return process.argv.some((word) => option.test(word));
}

function selectedFiles() {
  return only.files.map((file) => relative(process.cwd(), file));
}

function addOptions(...options) {
  const dashes = process.argv.indexOf("--");
  process.argv.splice(dashes < 0 ? process.argv.length : dashes, 0, ...options);
}

function ava(folder) {
  if (!claim()) return;
  process.argv = process.argv.filter((word) => word !== "--fail-fast");
  const titles = has(/^(-m|--match)\b/) ? [] : only.titles.filter((title) => !title.includes("*"));
  addOptions("--no-fail-fast", ...titles.map((title) => `--match=!${title}`), ...selectedFiles());
  // This small module is loaded long before AVA has started a worker.
  import(pathToFileURL(join(folder, "lib/run-status.js"))).then(({ default: RunStatus }) =>
    before(RunStatus.prototype, "emitStateChange", recordAvaEvent),
  );
}

function recordAvaEvent({ type, testFile, title, err, skip, todo, knownFailing }) {
  const file = testFile?.startsWith("file:") ? fileURLToPath(testFile) : testFile;
  const details = (err?.formattedDetails ?? err?.values ?? []).map((it) => it.formatted);
  const errors = [err, ...details];
  if (type === "test-passed") record(file, [title], knownFailing ? "skipped" : "passed");
  else if (type === "test-failed") record(file, [title], "failed", errors);
  else if (type === "selected-test" && (skip || todo)) record(file, [title], "skipped");
  else if (file && /^(uncaught-exception|hook-failed|internal-error)$/.test(type)) {
    recordBroken(file, errors);
  }
}

function mocha(methods) {
  const { run, loadFiles, loadFilesAsync } = methods;
  let owner, loading;
  function owns(instance) {
    if (instance !== owner && claim()) {
      owner = instance;
      instance.options.bail = false;
      instance.suite.bail(false).on("pre-require", (_context, file) => (loading = resolve(file)));
    }
    return instance === owner;
  }
  function loadFailed(error) {
    recordBroken(loading, [error]);
    throw error;
  }
  methods.loadFiles = function (...args) {
    if (!owns(this)) return loadFiles.apply(this, args);
    try {
      return loadFiles.apply(this, args);
    } catch (error) {
      loadFailed(error);
    }
  };
  methods.loadFilesAsync &&= function (...args) {
    const owned = owns(this);
    const loaded = loadFilesAsync.apply(this, args);
    return owned ? loaded.catch(loadFailed) : loaded;
  };
  methods.run = function (...args) {
    return owns(this) ? listenToMocha(run.apply(this, args)) : run.apply(this, args);
  };
}

/** Every file is loaded, since any may set up hooks or globals for the others. */
function pruneMocha(suite) {
  suite.tests = suite.tests.filter((test) => only.wants(test.file, test.title));
  suite.suites.forEach(pruneMocha);
}

function listenToMocha(runner) {
  if (only.files.length) pruneMocha(runner.suite);
  const add = (test, ...result) => record(test.file, [test.fullTitle()], ...result);
  return runner
    .on("suite", (suite) => calls.begin(suite.file))
    .on("test", (test) => calls.begin(test.file))
    .on("pass", (test) => add(test, "passed"))
    .on("pending", (test) => add(test, "skipped"))
    .on("fail", (test, error) => {
      const file = test.file ?? test.parent?.file;
      if (test.type === "hook" && file) recordBroken(file, [test.fullTitle(), error]);
      else add(test, "failed", [error]);
    })
    .prependListener("end", release);
}

function tape(methods) {
  const titles = new WeakMap();
  let owned;
  before(methods, "run", function () {
    if (!(owned ||= claim())) return;
    const path = titles.get(this) ?? [this.name];
    const results = [];
    this.on("test", (child) => titles.set(child, [...path, child.name]));
    this.on("result", (result) => typeof result === "object" && results.push(result));
    this.once("end", () => recordTapeTest(this, path, results));
  });
}

function recordTapeTest(test, titles, results) {
  const counted = results.filter(({ skip, todo }) => !skip && !todo);
  const errors = counted.filter(({ ok }) => !ok).map(({ name, error }) => error ?? name);
  const skipped = test._skip || test._todo || (results.length && !counted.length);
  record("", titles, errors.length ? "failed" : skipped ? "skipped" : "passed", errors);
}

function jasmine(methods) {
  before(methods, "execute", function () {
    if (!claim()) return;
    this.env.addReporter({
      specDone({ fullName, status, failedExpectations }) {
        const counts = status === "passed" || status === "failed";
        record("", [fullName], counts ? status : "skipped", failedExpectations);
      },
    });
  });
}

/** Calls `listener` ahead of each call of the method, with the same `this` and arguments. */
function before(methods, name, listener) {
  const method = methods[name];
  methods[name] = function (...args) {
    listener.apply(this, args);
    return method.apply(this, args);
  };
}

module.exports = { jest, vitest, ava, mocha, tape, jasmine };
