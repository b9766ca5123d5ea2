// Runs in the sandbox, under the project's Node: imports an eval and calls its `evaluate`.
import { pathToFileURL } from "node:url";

const marker = process.env.TENET_MARKER;
delete process.env.TENET_MARKER;
const write = process.stdout.write.bind(process.stdout);
const { stringify } = JSON;
const exit = process.exit.bind(process);

const [script] = process.argv.splice(2);
const module = await import(pathToFileURL(script).href);
const evaluate = module.evaluate ?? module.default?.evaluate ?? module.default;
const value = await evaluate(process.env.EVAL_DATA_PATH || undefined);
write(`\n${marker}${stringify(value) ?? "null"}\n`, () => exit());
