// Drives bank.js as `specs/ebanking.spec` describes it.

import { Driver, Refused, serve } from "../../drivers/javascript/mbtgen-driver.mjs";
import { Bank, Declined, NotAllowed, Visit } from "./bank.js";
import { customersOf } from "./customers.js";

const MESSAGES = {
  "unknown-user": "errorUserName",
  blocked: "errorUserBlocked",
  "wrong-password": "errorPasswd",
  "wrong-code": "errorChallenge",
  "bad-payment": "errorPaymentCreation",
  "bad-beneficiary": "errorBeneficiary",
};

class BankDriver extends Driver {
  /** @type {Map<string, Visit>} */
  #visits = new Map();
  #bank;

  /** @param {import("../../drivers/javascript/mbtgen-driver.mjs").Initial} initial */
  constructor(initial) {
    super();
    this.#bank = new Bank(customersOf(initial));
  }

  /** @param {string} sender @param {{name: string}} args */
  loginUserName(sender, { name }) {
    this.#as(sender, (visit) => visit.identify(name));
  }

  /** @param {string} sender @param {{passwd: string}} args */
  loginPasswd(sender, { passwd }) {
    this.#as(sender, (visit) => {
      visit.enterPassword(passwd);
      this.send("sendChallengeNumber", { caseNumber: visit.cardField }, { to: sender });
    });
  }

  /** @param {string} sender @param {{answer: number | string}} args */
  loginChallenge(sender, { answer }) {
    this.#as(sender, (visit) => {
      visit.enterCode(Number(answer));
      this.send("loginOk", {}, { to: sender });
    });
  }

  /** @param {string} sender @param {{account: string, amount: number | string}} args */
  createPayment(sender, { account, amount }) {
    this.#as(sender, (visit) => visit.order(account, BigInt(amount)));
  }

  /** @param {string} sender @param {{account: string}} args */
  giveDetailsBeneficiary(sender, { account }) {
    this.#as(sender, (visit) => {
      this.send("paymentDone", { balance: visit.payTo(account) }, { to: sender });
    });
  }

  /** @param {string} sender */
  logout(sender) {
    this.#as(sender, (visit) => visit.leave());
  }

  /** @param {string} sender @param {{account: string}} args */
  balance(sender, { account }) {
    const balance = this.#as(sender, (visit) => visit.statement().get(account));
    if (balance === undefined) throw new Refused();
    return balance;
  }

  /**
   * Acts in the sender's visit, and puts the bank's exceptions into the spec's words.
   * @template T
   * @param {string} sender
   * @param {(visit: Visit) => T} act
   */
  #as(sender, act) {
    const visit = this.#visits.get(sender) ?? new Visit(this.#bank);
    this.#visits.set(sender, visit);
    try {
      return act(visit);
    } catch (error) {
      if (error instanceof NotAllowed) throw new Refused();
      if (!(error instanceof Declined)) throw error;
      this.send(MESSAGES[error.reason], {}, { to: sender });
    }
  }
}

await serve(BankDriver);
