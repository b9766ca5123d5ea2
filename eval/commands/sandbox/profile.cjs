// Preloaded for one untimed run: what each file or package costs, for CommonJS and ES modules.
const { Session } = require("node:inspector");
const { writeSync } = require("node:fs");

const session = new Session();
const owners = new Map();
const root = `${process.cwd()}/`;

function ownerOf(url) {
  const path = url.replace(/^file:\/\//, "");
  if (!path.startsWith("/") || path === __filename) return undefined;
  const dependency = path.match(/.*node_modules\/((?:@[^/]+\/)?[^/]+)/);
  const name = dependency ? `package ${dependency[1]}` : path.replace(root, "");
  if (!owners.has(name)) owners.set(name, { name, ms: 0, files: 0, bytes: 0 });
  return owners.get(name);
}

function charge({ nodes, samples, timeDeltas }) {
  // Time inside Node itself goes to the nearest file that called it. Parents come first.
  const payers = new Map();
  for (const { id, callFrame, children = [] } of nodes) {
    const payer = ownerOf(callFrame.url) ?? payers.get(id);
    for (const each of [id, ...children]) payers.set(each, payer);
  }
  samples.forEach((id, at) => payers.get(id) && (payers.get(id).ms += timeDeltas[at] / 1000));
}

function report() {
  session.post("Profiler.stop", (error, result) => error || charge(result.profile));
  session.on("Debugger.scriptParsed", ({ params }) => {
    const owner = ownerOf(params.url);
    if (owner) Object.assign(owner, { files: owner.files + 1, bytes: owner.bytes + params.length });
  });
  session.post("Debugger.enable");
  // Loading an ES module is charged to no file, so size counts too.
  const cost = (it) => it.ms + it.files / 2 + it.bytes / 50_000;
  for (const it of [...owners.values()].sort((a, b) => cost(b) - cost(a)).slice(0, 15)) {
    const size = `${it.files} files, ${Math.ceil(it.bytes / 1024)} KB`;
    writeSync(2, `\nnode profile: ${it.ms.toFixed(1).padStart(8)} ms  ${it.name} (${size})\n`);
  }
  session.disconnect();
}

if (require("node:worker_threads").isMainThread) {
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.start");
  process.on("exit", report);
}
