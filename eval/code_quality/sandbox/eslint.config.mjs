// For a project with no ESLint of its own: the rules that find faults, and none about style.
import { createRequire } from "node:module";

const require = createRequire(`${process.env.HOME}/quality/`);
const typescript = require("typescript-eslint");
const files = ["**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}"];

export default [
  { files, ...require("@eslint/js").configs.recommended },
  ...typescript.configs.recommended,
  {
    files,
    linterOptions: { reportUnusedDisableDirectives: "off" },
    rules: {
      "no-undef": "off", // the project's globals are not known
      "@typescript-eslint/no-require-imports": "off",
      "@typescript-eslint/no-unused-vars": ["error", { args: "none", caughtErrors: "none", varsIgnorePattern: "^_" }],
    },
  },
];
