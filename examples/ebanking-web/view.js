// The bank's one page, in each state of a visit.

/** @import { Visit } from "../ebanking-javascript/bank.js" */

/** @typedef {{role: "alert" | "status", text: string}} Notice */

const STYLE = `
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 26rem; margin: 2rem auto; color: #1c2733 }
  label, input { display: block; width: 100%; box-sizing: border-box }
  input { font: inherit; padding: .4rem; margin-bottom: .75rem }
  button { font: inherit; padding: .4rem 1rem }
  form, table { margin: 1rem 0; width: 100% }
  caption, th { text-align: left }
  td { text-align: right }
  [role] { padding: .5rem .75rem; background: #e2f3e6 }
  [role=alert] { background: #fbe4e2 }`;

/**
 * @param {Visit} visit
 * @param {Notice} [notice]
 */
export function render(visit, notice) {
  const isInside = visit.prompt === "payment" || visit.prompt === "beneficiary";
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>E-banking</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<h1>E-banking</h1>
${notice ? `<p role="${notice.role}">${escaped(notice.text)}</p>` : ""}
${isInside ? statement(visit) : ""}
${question(visit)}
${visit.prompt === "name" ? "" : form("leave", "Log out")}
</html>`;
}

/** @param {Visit} visit */
function question(visit) {
  switch (visit.prompt) {
    case "name":
      return form("name", "Continue", field("name", "User name"));
    case "password":
      return form("password", "Check password", field("password", "Password", "password"));
    case "code":
      return form("code", "Log in", field("code", `Code in field ${visit.cardField} of your card`));
    case "payment":
      return form(
        "order",
        "New payment",
        field("source", "From account"),
        field("amount", "Amount"),
      );
    case "beneficiary":
      return form("pay", "Pay", field("target", "To account"));
  }
}

/** @param {Visit} visit */
function statement(visit) {
  const rows = Array.from(
    visit.statement(),
    ([account, balance]) => `<tr><th scope="row">${escaped(account)}<td>${balance} CHF`,
  );
  return `<table><caption>Your accounts</caption>${rows.join("")}</table>`;
}

/** @param {string} action @param {string} button @param {string[]} fields */
function form(action, button, ...fields) {
  return `<form method="post" action="/${action}">${fields.join("")}<button>${button}</button></form>`;
}

/** @param {string} name @param {string} label */
function field(name, label, type = "text") {
  return `<label>${label}<input name="${name}" type="${type}" autocomplete="off"></label>`;
}

/** @param {string} text */
function escaped(text) {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
