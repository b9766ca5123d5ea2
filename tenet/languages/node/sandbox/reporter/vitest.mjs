// The reporter that runners.cjs adds to Vitest's options.
const { record, recordBroken } = globalThis[Symbol.for("tenet.report")];

function recordTask(file, task, titles) {
  const { state, errors = [] } = task.result ?? {};
  if (task.tasks) {
    if (errors.length) recordBroken(file, errors);
    for (const child of task.tasks) recordTask(file, child, [...titles, child.name]);
  } else if (state === "fail") record(file, titles, "failed", errors);
  else record(file, titles, state === "pass" && !task.fails ? "passed" : "skipped");
}

export default class Reporter {
  // Before Vitest 4. Version 3 calls both methods.
  onFinished(files = []) {
    if (this.done) return;
    this.done = true;
    for (const file of files) recordTask(file.filepath, file, []);
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
