// The tests that TENET_ONLY asks for. `files` is empty where all tests are to run.
const { realpathSync } = require("node:fs");
const { join } = require("node:path");

const root = realpathSync(process.env.TENET_ROOT);
const asked = Object.entries(JSON.parse(process.env.TENET_ONLY || "{}"));
const skipped = new Map(asked.map(([path, titles]) => [join(root, path), titles]));
const files = [...skipped.keys()];
// A runner has one filter for all files, so with several it could skip a new test by mistake.
const titles = files.length === 1 ? skipped.get(files[0]) : [];

function wants(file, title) {
  return !files.length || (skipped.has(file) && !skipped.get(file).includes(title));
}

function escaped(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** Matches a test's full name unless that ends in a title to skip. */
const namePattern = titles.length ? `^(?!(.* )?(${titles.map(escaped).join("|")})$)` : undefined;

module.exports = { files, titles, wants, escaped, namePattern };
