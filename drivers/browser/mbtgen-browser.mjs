// SPDX-License-Identifier: MIT OR Apache-2.0
// Drives web pages in the system's Chromium. Needs playwright-core and mbtgen-driver.mjs.
// docs/drivers.md in mbtgen's repository is the manual.

import { Driver, DriverError } from "../javascript/mbtgen-driver.mjs";

import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

export { DriverError, Refused, serve, Unknown } from "../javascript/mbtgen-driver.mjs";

/** @import { Browser, BrowserContext, BrowserContextOptions, Page } from "playwright-core" */

const PROGRAMS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

/** Below mbtgen's default for a step, so that the report names the element that never came. */
const ACTION_TIMEOUT_MS = 15_000;

/**
 * All tests of the process share it. Playwright talks to it over a pipe, and Chromium quits when
 * that closes, so it does not outlive a driver that is killed.
 * @type {Browser | undefined}
 */
let browser;

/** A driver whose system is a web page. */
export class BrowserDriver extends Driver {
  /** @type {BrowserContext[]} */
  #contexts = [];

  /** @override */
  close() {
    return this.#closeContexts();
  }

  [Symbol.for("mbtgen.release")]() {
    return this.#closeContexts();
  }

  async #closeContexts() {
    const contexts = this.#contexts.splice(0);
    if (browser?.isConnected()) await Promise.all(contexts.map((context) => context.close()));
  }

  /**
   * Opens `url` with cookies and storage of its own, until the end of the test.
   * @param {string} url
   * @param {BrowserContextOptions} [options]
   * @returns {Promise<Page>}
   */
  async openPage(url, options = {}) {
    const context = await (await running()).newContext(options);
    this.#contexts.push(context);
    context.setDefaultTimeout(ACTION_TIMEOUT_MS);
    context.on("weberror", (thrown) => console.error("the page threw", thrown.error()));
    const page = await context.newPage();
    await page.goto(url);
    return page;
  }

  async [Symbol.for("mbtgen.ownFault")]() {
    try {
      // A call may fail before `isConnected` has the news, so ask the browser itself.
      await (await browser?.newBrowserCDPSession())?.detach();
    } catch {
      browser = undefined;
      return new DriverError("Chromium quit");
    }
  }
}

async function running() {
  if (!browser?.isConnected()) {
    browser = await chromium.launch({
      executablePath: findChromium(),
      headless: !process.env.MBTGEN_HEADED,
      args: ["--disable-gpu", "--disable-quic"],
      // Playwright's handlers would close the browser and keep the driver alive.
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
  }
  return browser;
}

function findChromium() {
  const chosen = process.env.MBTGEN_CHROMIUM;
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const onPath = (chosen ? [chosen] : PROGRAMS).flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const found = (chosen ? [chosen, ...onPath] : onPath).find(isProgram);
  if (found) return found;
  throw new DriverError(
    chosen
      ? `MBTGEN_CHROMIUM is \`${chosen}\`, which is not a program`
      : "there is no Chromium on PATH: install it, or name it in MBTGEN_CHROMIUM",
  );
}

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
