// Prints each token of standard input with its scope, as VS Code's own engine reads the grammar.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../drivers/", import.meta.url));
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () =>
    JSON.parse(readFileSync("editors/vscode/mbtgen.tmLanguage.json", "utf8")),
});
const grammar = await registry.loadGrammar("source.mbtgen");
let stack = textmate.INITIAL;
const scopes = readFileSync(0, "utf8")
  .split("\n")
  .flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, stack);
    stack = ruleStack;
    return tokens.map((own) => [line.slice(own.startIndex, own.endIndex), own.scopes.at(-1)]);
  });
console.log(JSON.stringify(scopes));
