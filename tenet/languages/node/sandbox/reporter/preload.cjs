// Loaded into every Node process by NODE_OPTIONS. Attaches a reporter to the runner, if it is one.
const { realpathSync } = require("node:fs");
const Module = require("node:module");
const { isMainThread } = require("node:worker_threads");

function entryFile() {
  try {
    return realpathSync(process.argv[1]);
  } catch {
    return process.argv[1] ?? "";
  }
}

/** Recognising a runner by its module also finds it inside react-scripts or a project's script. */
function watchModules({ jest, mocha, tape, jasmine }) {
  const load = Module._load;
  const patched = new WeakSet();
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request === "@jest/core") return jest(loaded);
    const methods = typeof loaded === "function" && loaded.prototype;
    if (!methods || patched.has(methods)) return loaded;
    patched.add(methods);
    if (loaded.name === "Mocha" && methods.loadFiles) mocha(methods);
    if (loaded.name === "Test" && methods._assert) tape(methods);
    if (loaded.name === "Jasmine" && methods.execute) jasmine(methods);
    return loaded;
  };
}

if (process.env.TENET_REPORT && isMainThread) {
  const runners = require("./runners.cjs");
  const entry = entryFile();
  const [, folder, name] = /^(.*\/node_modules\/([^/]+))\//.exec(entry) ?? [];
  if (name === "vitest") runners.vitest();
  else if (name === "ava") runners.ava(folder);
  else {
    require("./nodetest.cjs").watch(entry);
    watchModules(runners);
  }
}
