import js from "@eslint/js";
import globals from "globals";

// The paths start at the repository's root, where `drivers/check` runs ESLint.
export default [
  { ignores: ["**/target/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["src/page/assets/*.js"], languageOptions: { globals: globals.browser } },
];
