// An online bank that keeps a ledger. `specs/ebanking.spec` says what it must do.

const PASSWORD_TRIES = 3;
const CODE_TRIES = 5;
const PAYMENT_LIMIT = 5000n;

/**
 * @typedef {{name: string, password: string, card: number[], deposits: Map<string, bigint>}} Customer
 * @typedef {"unknown-user" | "blocked" | "wrong-password" | "wrong-code" | "bad-payment"
 *   | "bad-beneficiary"} Reason
 * @typedef {"name" | "password" | "code" | "payment" | "beneficiary"} Prompt
 */

/** The bank understood the request, and says no. */
export class Declined extends Error {
  /** @param {Reason} reason */
  constructor(reason) {
    super(reason);
    this.reason = reason;
  }
}

/** The request makes no sense at this point of the visit. */
export class NotAllowed extends Error {}

class Attempts {
  #failures = 0;

  /** @param {number} limit */
  constructor(limit) {
    this.limit = limit;
  }

  get exhausted() {
    return this.#failures >= this.limit;
  }

  /** @param {boolean} succeeded */
  record(succeeded) {
    this.#failures = succeeded ? 0 : this.#failures + 1;
    return succeeded;
  }
}

class Login {
  passwords = new Attempts(PASSWORD_TRIES);
  codes = new Attempts(CODE_TRIES);
  successes = 0;

  /** @param {Customer} customer */
  constructor(customer) {
    this.customer = customer;
  }

  get blocked() {
    return this.passwords.exhausted || this.codes.exhausted;
  }

  get cardIndex() {
    return this.successes % this.customer.card.length;
  }
}

export class Bank {
  /** @param {Customer[]} customers */
  constructor(customers) {
    this.logins = new Map(customers.map((customer) => [customer.name, new Login(customer)]));
    this.ledger = customers.flatMap(({ deposits }) =>
      Array.from(deposits, ([account, change]) => ({ account, change })),
    );
  }

  /** @param {string} account */
  has(account) {
    return this.ledger.some((entry) => entry.account === account);
  }

  /** @param {string} account */
  balance(account) {
    const entries = this.ledger.filter((entry) => entry.account === account);
    return entries.reduce((sum, { change }) => sum + change, 0n);
  }
}

/** One customer's stay at the bank. */
export class Visit {
  /** What the bank asks for next. */
  prompt = /** @type {Prompt} */ ("name");
  /** @type {Login | undefined} */
  #login;
  #order = { source: "", amount: 0n };
  #bank;

  /** @param {Bank} bank */
  constructor(bank) {
    this.#bank = bank;
  }

  /** @param {string} name */
  identify(name) {
    if (this.#login) throw new NotAllowed();
    const login = this.#bank.logins.get(name);
    if (!login) throw new Declined("unknown-user");
    if (login.blocked) throw new Declined("blocked");
    this.#login = login;
    this.prompt = "password";
  }

  /** @param {string} password */
  enterPassword(password) {
    const login = this.#at("password");
    if (!login.passwords.record(password === login.customer.password)) this.#fail("wrong-password");
    this.prompt = "code";
  }

  /** The field of the card that the bank asks for, counted from 1. */
  get cardField() {
    return this.#at("code").cardIndex + 1;
  }

  /** @param {number} code */
  enterCode(code) {
    const login = this.#at("code");
    if (!login.codes.record(code === login.customer.card[login.cardIndex]))
      this.#fail("wrong-code");
    login.successes += 1;
    this.prompt = "payment";
  }

  /** The balance of each of the customer's accounts. */
  statement() {
    const accounts = this.#at("payment", "beneficiary").customer.deposits.keys();
    return new Map(Array.from(accounts, (account) => [account, this.#bank.balance(account)]));
  }

  /**
   * @param {string} source
   * @param {bigint} amount
   */
  order(source, amount) {
    this.#at("payment");
    const available = this.statement().get(source) ?? 0n;
    if (amount < 1n || amount > PAYMENT_LIMIT || amount > available) {
      throw new Declined("bad-payment");
    }
    this.#order = { source, amount };
    this.prompt = "beneficiary";
  }

  /**
   * Books the order, and returns what is left on its account.
   * @param {string} target
   */
  payTo(target) {
    this.#at("beneficiary");
    const { source, amount } = this.#order;
    if (target === source || !this.#bank.has(target)) throw new Declined("bad-beneficiary");
    this.#bank.ledger.push({ account: source, change: -amount });
    this.#bank.ledger.push({ account: target, change: amount });
    this.prompt = "payment";
    return this.#bank.balance(source);
  }

  leave() {
    if (!this.#login) throw new NotAllowed();
    this.#login = undefined;
    this.prompt = "name";
  }

  /** @param {Prompt[]} prompts */
  #at(...prompts) {
    if (!this.#login || !prompts.includes(this.prompt)) throw new NotAllowed();
    return this.#login;
  }

  /** @param {Reason} reason */
  #fail(reason) {
    if (this.#login?.blocked) this.leave();
    throw new Declined(reason);
  }
}
