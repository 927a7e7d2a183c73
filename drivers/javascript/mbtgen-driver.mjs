// SPDX-License-Identifier: MIT OR Apache-2.0
// Makes a class into a driver for mbtgen. Needs Node.js 20 or later, and nothing else.
// docs/drivers.md in mbtgen's repository is the manual.

import { AsyncLocalStorage } from "node:async_hooks";
import { spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { Socket } from "node:net";
import { fileURLToPath } from "node:url";

/** @typedef {import("node:stream").Readable} Readable */

/**
 * The spec's state at the start of each test. An object stands in attributes as its name.
 * @typedef {object} Initial
 * @property {Record<string, any>} constants
 * @property {Record<string, any>} system
 * @property {Record<string, {class: string, attributes: Record<string, any>}>} objects
 */

/**
 * Throw this when the system turns the call down. If the spec has reasons, give one with its
 * arguments: `new Refused("tooLong", { limit: 8 })`.
 */
export class Refused extends Error {
  /**
   * @param {string} [reason]
   * @param {Record<string, unknown>} [args]
   */
  constructor(reason, args = {}) {
    super(reason, args);
    // `cause` is an option of any error, and may be anything.
    const own = Object.entries(args ?? {}).filter(([, value]) => !(value instanceof Error));
    if (typeof reason === "string")
      reasons.set(this, { name: reason, args: Object.fromEntries(own) });
  }
}

const reasons = /** @type {WeakMap<Refused, object>} */ (new WeakMap());

/** Throw this when the answer is lost, as after a timeout. The call may yet take effect. */
export class Unknown extends Error {}

/** Throw this when the driver, not the system, is at fault. The test is then inconclusive. */
export class DriverError extends Error {}

/** The messages of the step in progress. There is none while a driver is constructed. */
const outboxes = /** @type {WeakMap<Driver, object[]>} */ (new WeakMap());

/** Those of the call in progress, while several are made at once. */
const ownOutbox = /** @type {AsyncLocalStorage<object[]>} */ (new AsyncLocalStorage());

/**
 * One instance serves one test, and its constructor gets the `Initial` state. Add a method for
 * each operation, `name(args)` or with an actor `name(sender, args)`. Any may be async.
 */
export class Driver {
  /**
   * Runs after the constructor. Unlike that, it may be async.
   * @returns {void | Promise<void>}
   */
  setup() {}

  /**
   * Runs after the test.
   * @returns {void | Promise<void>}
   */
  close() {}

  /**
   * Reports a message of the system, with `to` as the actor that got it.
   * @param {string} name
   * @param {Record<string, unknown>} [args]
   * @param {{to?: string}} [options]
   */
  send(name, args = {}, { to } = {}) {
    (ownOutbox.getStore() ?? outboxes.get(this))?.push({ name, to, args: toJson(args) });
  }
}

/**
 * Speaks the protocol on standard input and output, and exits when the input ends.
 * @param {new (initial: Initial) => Driver} DriverClass
 * @returns {Promise<never>}
 */
export async function serve(DriverClass) {
  const session = new Session(DriverClass);
  for await (const line of lines(channel.input)) {
    if (line.trim() === "") continue;
    const answer = await session.answer(line).catch(async (error) => {
      // Dying is what fails the test.
      console.error(error);
      await session.close().catch(() => {});
      return exit(1);
    });
    await new Promise((done) => channel.write(JSON.stringify(answer) + "\n", done));
  }
  await session.close();
  return exit(0);
}

/**
 * Only a line feed ends a request. Node's readline also breaks at characters that JSON may hold.
 * @param {Readable} input
 */
async function* lines(input) {
  let begun = "";
  // The last answer may have to go out on the same socket.
  for await (const text of input.setEncoding("utf8").iterator({ destroyOnReturn: false })) {
    const parts = text.split("\n");
    parts[0] = begun + parts[0];
    begun = parts.pop();
    yield* parts;
  }
  yield begun;
}

class Session {
  /** @type {Driver | undefined} */
  #driver;
  #DriverClass;

  /** @param {new (initial: Initial) => Driver} DriverClass */
  constructor(DriverClass) {
    this.#DriverClass = DriverClass;
  }

  /**
   * Rejects only when the system crashed in a step.
   * @param {string} line
   */
  async answer(line) {
    try {
      const request = parse(line);
      if (request?.reset !== undefined) return await this.#reset(request.reset);
      if (typeof request?.op === "string") return await this.#step(request);
      if (Array.isArray(request?.together)) {
        return { together: await Promise.all(request.together.map(this.#client, this)) };
      }
      throw new DriverError("a request must have `reset` or `op`");
    } catch (error) {
      if (error instanceof DriverError) return { error: error.message };
      throw error;
    }
  }

  async close() {
    const driver = this.#driver;
    this.#driver = undefined;
    try {
      await driver?.close();
    } finally {
      // The browser's driver ends its pages even if a subclass has its own `close`.
      if (driver) await Reflect.get(driver, Symbol.for("mbtgen.release"))?.call(driver);
    }
  }

  /** @param {Initial} initial */
  async #reset(initial) {
    try {
      await this.close();
      const driver = new this.#DriverClass(initial);
      if (!(driver instanceof Driver)) throw new DriverError("the class must extend Driver");
      this.#driver = driver;
      await driver.setup();
      outboxes.set(driver, []);
      return {};
    } catch (error) {
      if (error instanceof DriverError) throw error;
      console.error(error);
      throw new DriverError(String(error));
    }
  }

  /** @param {{op: string, from?: string, args?: object}[]} steps */
  async #client(steps) {
    const microseconds = () => Math.floor(performance.now() * 1000);
    const answers = [];
    for (const step of steps) {
      const start = microseconds();
      let end = start;
      const answer = await ownOutbox.run([], () => this.#step(step, () => (end = microseconds())));
      answers.push({ ...answer, start, end });
    }
    return answers;
  }

  /**
   * @param {{op: string, from?: string, args?: object}} request
   * @param {() => unknown} [hasEnded] hears when the method has ended
   */
  async #step({ op, from, args = {} }, hasEnded) {
    const driver = this.#driver;
    const outbox = driver && (ownOutbox.getStore() ?? outboxes.get(driver));
    if (!outbox) throw new DriverError("the first request must be a reset");
    const method = findMethod(driver, op);
    requireCallable(method, op, from !== undefined, args);
    try {
      let result;
      try {
        result = method.apply(driver, from === undefined ? [args] : [from, args]);
        // To await a plain value would let the other clients start, and so seem to overlap.
        if (typeof result?.then === "function") result = await result;
      } finally {
        hasEnded?.();
      }
      return { result: result === undefined ? result : toJson(result), messages: outbox.splice(0) };
    } catch (error) {
      if (error instanceof Unknown) {
        outbox.length = 0;
        return { unknown: error.message };
      }
      if (error instanceof Refused) {
        const reason = reasons.has(error) ? toJson(reasons.get(error)) : undefined;
        return {
          refused: true,
          reason,
          messages: outbox.length > 0 ? outbox.splice(0) : undefined,
        };
      }
      // The browser's driver takes the blame for a browser that died.
      throw (await Reflect.get(driver, Symbol.for("mbtgen.ownFault"))?.call(driver)) ?? error;
    }
  }
}

/** @param {string} line */
function parse(line) {
  try {
    return JSON.parse(line);
  } catch (error) {
    throw new DriverError(`the request is not JSON: ${error}`);
  }
}

/**
 * @param {Driver} driver
 * @param {string} op
 * @returns {Function}
 */
function findMethod(driver, op) {
  const isTaken = ["setup", "close", "send", "constructor"].includes(op);
  // `List::push` is `List_push`.
  const name = isTaken ? `${op}_` : op in driver ? op : op.replace("::", "_");
  let method;
  try {
    method = Reflect.get(driver, name);
  } catch (error) {
    throw new DriverError(`cannot get the method \`${name}\`: ${error}`);
  }
  if (typeof method === "function" && method !== Reflect.get(Object.prototype, name)) return method;
  throw new DriverError(`the driver has no method \`${name}\` for \`${op}\``);
}

/**
 * JavaScript calls a method with any arguments, and one that expects others would then seem to
 * find a fault in the system.
 * @param {Function} method
 * @param {string} op
 * @param {boolean} hasSender
 * @param {object} args
 */
function requireCallable(method, op, hasSender, args) {
  const source = Function.prototype.toString.call(method);
  const isClass = /^class\b[^(]*\{/.test(source);
  const takesArgsFirst = /^[^(=]*\(\s*(\{|args\s*\))/.test(source);
  if (
    isClass ||
    method.length > (hasSender ? 2 : 1) ||
    (hasSender && takesArgsFirst) ||
    expectsArgumentAlone(source, hasSender ? 1 : 0, args) ||
    unpacksOtherNames(source, args)
  ) {
    const parameters = `${hasSender ? "sender, " : ""}{ ${Object.keys(args).join(", ")} }`;
    throw new DriverError(`the method for \`${op}\` must take (${parameters})`);
  }
}

/**
 * Whether the parameter that gets all arguments is named after one, and is never unpacked, as in
 * `pay(amount) { bank.pay(amount); }`.
 * @param {string} source
 * @param {number} place
 * @param {object} args
 */
function expectsArgumentAlone(source, place, args) {
  const head = /^[^(=]*\(([\w\s,="'.-]*)\)/.exec(source) ?? /^(?:async )?(\w+)\s*=>/.exec(source);
  const name = head?.[1]?.split(",")[place]?.split("=")[0]?.trim();
  if (!name || name === "args" || !Object.hasOwn(args, name)) return false;
  const fields = Object.keys(args).filter((field) => /^\w+$/.test(field));
  const field = String.raw`\b${name}\s*(\??\.\s*(${fields.join("|")})\b|\[["'])`;
  return !new RegExp(String.raw`${field}|(\}\s*=|\.\.\.)\s*${name}\b`).test(source);
}

/**
 * Whether it unpacks a name that is no argument and has no default, as `pay({ sum })` for `amount`.
 * @param {string} source
 * @param {object} args
 */
function unpacksOtherNames(source, args) {
  const unpacked = /^[^(=]*\((?:\s*\w+\s*,)?\s*\{([\w\s,:]*)\}\s*\)/.exec(source)?.[1] ?? "";
  const names = unpacked.split(",").map((field) => field.split(":")[0]?.trim());
  // A method that serves several operations may unpack more than one of them has.
  const isMissed = Object.keys(args).some((name) => !names.includes(name));
  return isMissed && names.some((name) => name && !Object.hasOwn(args, name));
}

/**
 * @param {any} value
 * @param {unknown[]} [parents]
 * @returns {unknown}
 */
function toJson(value, parents = []) {
  if (value === null || value === undefined) return null;
  switch (typeof value) {
    case "boolean":
    case "string":
      return value;
    case "number":
      // JSON has no NaN. As text it matches no number, and so fails the test.
      return Number.isFinite(value) ? value : String(value);
    case "bigint":
      return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if (typeof value !== "object") throw new DriverError(`cannot write a ${typeof value}`);
  if (value instanceof Promise) throw new DriverError("cannot write a promise: await it");
  if (parents.includes(value)) throw new DriverError("cannot write a value that contains itself");
  const inner = (/** @type {unknown} */ item) => toJson(item, [...parents, value]);
  if (Symbol.iterator in value) return Array.from(value, inner);
  if (typeof value.toJSON === "function") return inner(value.toJSON());
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
}

/**
 * A plain return would wait for the system's timers and sockets.
 * @param {number} status
 */
async function exit(status) {
  await new Promise((done) => process.stderr.write("", done));
  return process.exit(status);
}

/** @returns {{input: Readable, write(data: any, done: (_: any) => void): void}} */
function claimStreams() {
  if (process.env.MBTGEN_PROTOCOL_FD) {
    const fd = Number(process.env.MBTGEN_PROTOCOL_FD);
    delete process.env.MBTGEN_PROTOCOL_FD;
    const socket = new Socket({ fd, readable: true, writable: true, allowHalfOpen: true });
    return { input: socket, write: socket.write.bind(socket) };
  }
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return { input: process.stdin, write };
}

/**
 * Node cannot move its own descriptors. So to keep native code and child processes off the
 * protocol too, this runs the driver as a child that speaks on another descriptor.
 * @param {string[]} args
 */
function launch(args) {
  if (args.length === 0) {
    console.error("usage: node mbtgen-driver.mjs DRIVER.js [ARGUMENT...]");
    process.exit(2);
  }
  const child = spawn(process.execPath, [...process.execArgv, ...args], {
    stdio: ["ignore", 2, 2, "pipe"],
    env: { ...process.env, MBTGEN_PROTOCOL_FD: "3" },
  });
  const socket = /** @type {Socket} */ (child.stdio[3]);
  // The child's status tells what went wrong.
  socket.on("error", () => {});
  socket.on("data", (data) => channel.write(data, () => {}));
  process.stdin.pipe(socket);
  child.on("close", (status) => channel.write("", () => process.exit(status ?? 1)));
}

// This happens on import, so that it covers what the modules imported next print as they load.
const channel = claimStreams();

const main = process.argv[1] ?? "";
const isMain = existsSync(main) && realpathSync(main) === fileURLToPath(import.meta.url);
// In a bundle, this file and the driver are one, and there is nothing to launch.
if (isMain && import.meta.url.endsWith("/mbtgen-driver.mjs")) launch(process.argv.slice(2));
