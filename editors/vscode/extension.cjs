// Starts `mbtgen lsp` for specs and hypotheses.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {vscode.ExtensionContext} context */
exports.activate = async (context) => {
  const command = vscode.workspace.getConfiguration("mbtgen").get("path", "mbtgen");
  const fileEvents = vscode.workspace.createFileSystemWatcher("**/*.[sS][pP][eE][cC]");
  const client = new LanguageClient(
    "mbtgen",
    { command, args: ["lsp"] },
    {
      documentSelector: [{ language: "mbtgen-spec" }, { language: "mbtgen-hyp" }],
      synchronize: { fileEvents },
    },
  );
  context.subscriptions.push(fileEvents, client);
  await client.start();
};
