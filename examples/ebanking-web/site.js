// The bank as a web site, with a cookie for each visit.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { Declined, NotAllowed, Visit } from "../ebanking-javascript/bank.js";
import { render } from "./view.js";

/** @import { Bank } from "../ebanking-javascript/bank.js" */
/** @import { Notice } from "./view.js" */

const ALERTS = {
  "unknown-user": "We do not know this name.",
  blocked: "Your access is blocked.",
  "wrong-password": "The password is wrong.",
  "wrong-code": "The code is wrong.",
  "bad-payment": "This payment is not possible.",
  "bad-beneficiary": "We cannot pay to this account.",
};

/**
 * Serves the bank on a free port of the loopback interface.
 * @param {Bank} bank
 */
export async function openSite(bank) {
  /** @type {Map<string, Visit>} */
  const visits = new Map();
  const server = createServer(async (request, response) => {
    let id = /\bvisit=([\w-]+)/.exec(request.headers.cookie ?? "")?.[1] ?? "";
    let visit = visits.get(id);
    if (!visit) visits.set((id = randomUUID()), (visit = new Visit(bank)));
    const form = new URLSearchParams(await text(request).catch(() => ""));
    const notice = request.method === "POST" ? submit(visit, request.url, form) : undefined;
    response.writeHead(200, {
      "content-type": "text/html; charset=utf-8",
      "cache-control": "no-store",
      "set-cookie": `visit=${id}; HttpOnly; SameSite=Strict`,
    });
    response.end(render(visit, notice));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/`, close: () => server.close().closeAllConnections() };
}

/**
 * @param {Visit} visit
 * @param {string | undefined} path
 * @param {URLSearchParams} form
 * @returns {Notice | undefined}
 */
function submit(visit, path, form) {
  const field = (/** @type {string} */ name) => form.get(name) ?? "";
  try {
    switch (path) {
      case "/name":
        return void visit.identify(field("name"));
      case "/password":
        return void visit.enterPassword(field("password"));
      case "/code":
        visit.enterCode(Number(field("code")));
        return { role: "status", text: "Welcome." };
      case "/order":
        return void visit.order(field("source"), francs(field("amount")));
      case "/pay":
        return { role: "status", text: `Paid. ${visit.payTo(field("target"))} CHF are left.` };
      case "/leave":
        return void visit.leave();
      default:
        throw new NotAllowed();
    }
  } catch (error) {
    if (error instanceof Declined) return { role: "alert", text: ALERTS[error.reason] };
    if (error instanceof NotAllowed) return { role: "alert", text: "This page was out of date." };
    throw error;
  }
}

/** @param {string} typed */
function francs(typed) {
  if (!/^\s*-?\d+\s*$/.test(typed)) throw new Declined("bad-payment");
  return BigInt(typed);
}
