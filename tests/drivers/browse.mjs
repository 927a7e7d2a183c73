// Opens a page in Chromium. Each line of input is an action, and gets a line of JSON.

import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { chromium } = createRequire(new URL("../../drivers/", import.meta.url))("playwright-core");

const executablePath =
  process.env.MBTGEN_CHROMIUM ??
  execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const page = await (await browser.newContext({ offline: true })).newPage();
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => problems.push(message.text()));
page.on("dialog", (dialog) => problems.push(dialog.message()));
page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));

const actions = {
  open: async (address) => {
    await page.setViewportSize({ width: 1280, height: 720 });
    await page.goto("about:blank");
    await page.goto(address);
  },
  click: (selector) => page.locator(selector).first().click(),
  search: (text) => page.getByRole("searchbox").fill(text),
  press: (key) => page.keyboard.press(key),
  focus: (selector) => page.locator(selector).first().focus(),
  back: () => page.goBack().then(() => null),
  reload: () => page.reload().then(() => null),
  width: (width) => page.setViewportSize({ width, height: 720 }),
  evaluate: (code) => page.evaluate(code),
  photograph: (path) => page.screenshot({ path, fullPage: true }).then(() => null),
  texts: (selector) => page.locator(selector).allTextContents(),
};
for await (const line of createInterface({ input: process.stdin })) {
  const [action, argument] = JSON.parse(line);
  const value = await actions[action](argument);
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  console.log(JSON.stringify({ value, problems: problems.splice(0) }));
}
await browser.close();
