// Drives the bank's site as `specs/ebanking.spec` describes it, by what a customer sees and clicks.

import { BrowserDriver, Refused, serve } from "../../drivers/browser/mbtgen-browser.mjs";
import { Bank } from "../ebanking-javascript/bank.js";
import { customersOf } from "../ebanking-javascript/customers.js";
import { openSite } from "./site.js";

const MESSAGES = new Map([
  ["We do not know this name.", "errorUserName"],
  ["Your access is blocked.", "errorUserBlocked"],
  ["The password is wrong.", "errorPasswd"],
  ["The code is wrong.", "errorChallenge"],
  ["This payment is not possible.", "errorPaymentCreation"],
  ["We cannot pay to this account.", "errorBeneficiary"],
  ["Welcome.", "loginOk"],
]);

class SiteDriver extends BrowserDriver {
  /** @type {Record<string, import("playwright-core").Page>} */
  #pages = {};
  /** @type {Awaited<ReturnType<typeof openSite>> | undefined} */
  #site;
  #initial;

  /** @param {import("../../drivers/javascript/mbtgen-driver.mjs").Initial} initial */
  constructor(initial) {
    super();
    this.#initial = initial;
  }

  async setup() {
    this.#site = await openSite(new Bank(customersOf(this.#initial)));
    for (const [name, object] of Object.entries(this.#initial.objects)) {
      if (object.class === "Client") this.#pages[name] = await this.openPage(this.#site.url);
    }
  }

  async close() {
    await super.close();
    this.#site?.close();
  }

  /** @param {string} sender @param {{name: string}} args */
  async loginUserName(sender, { name }) {
    await this.#submit(sender, "Continue", { "User name": name });
  }

  /** @param {string} sender @param {{passwd: string}} args */
  async loginPasswd(sender, { passwd }) {
    await this.#submit(sender, "Check password", { Password: passwd });
    for (const label of await this.#pages[sender].getByText("Code in field").allInnerTexts()) {
      this.send("sendChallengeNumber", { caseNumber: numberIn(label) }, { to: sender });
    }
  }

  /** @param {string} sender @param {{answer: number | string}} args */
  async loginChallenge(sender, { answer }) {
    await this.#submit(sender, "Log in", { "Code in field": answer });
  }

  /** @param {string} sender @param {{account: string, amount: number | string}} args */
  async createPayment(sender, { account, amount }) {
    await this.#submit(sender, "New payment", { "From account": account, Amount: amount });
  }

  /** @param {string} sender @param {{account: string}} args */
  async giveDetailsBeneficiary(sender, { account }) {
    await this.#submit(sender, "Pay", { "To account": account });
  }

  /** @param {string} sender */
  async logout(sender) {
    await this.#submit(sender, "Log out", {});
  }

  /** @param {string} sender @param {{account: string}} args */
  async balance(sender, { account }) {
    for (const row of await this.#pages[sender].getByRole("row").all()) {
      if ((await row.getByRole("rowheader").innerText()) === account) {
        return numberIn(await row.getByRole("cell").innerText());
      }
    }
    throw new Refused();
  }

  /**
   * Fills in a form, and reports the notices of the next page. A form not on offer is a refusal.
   * @param {string} sender
   * @param {string} name the text of the form's button
   * @param {Record<string, string | number>} fields by their labels
   */
  async #submit(sender, name, fields) {
    const page = this.#pages[sender];
    const button = page.getByRole("button", { name, exact: true });
    if (!(await button.isVisible())) throw new Refused();
    for (const [label, value] of Object.entries(fields)) {
      await page.getByLabel(label).fill(String(value));
    }
    await Promise.all([page.waitForEvent("load"), button.click()]);

    for (const text of await page.getByRole("alert").or(page.getByRole("status")).allInnerTexts()) {
      const message = MESSAGES.get(text);
      if (message) {
        this.send(message, {}, { to: sender });
      } else if (text.startsWith("Paid.")) {
        this.send("paymentDone", { balance: numberIn(text) }, { to: sender });
      } else {
        throw new Error(`the page says: ${text}`);
      }
    }
  }
}

/** @param {string} text */
function numberIn(text) {
  const digits = /-?\d+/.exec(text);
  if (!digits) throw new Error(`the page shows no number in: ${text}`);
  return BigInt(digits[0]);
}

await serve(SiteDriver);
