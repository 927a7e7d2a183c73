// Times how long Chromium takes to open a page and to show each view: `node benches/page.mjs FILE`.

import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

/** @type {typeof import("playwright-core")} */
const { chromium } = createRequire(new URL("../drivers/", import.meta.url))("playwright-core");

const RUNS = 5;
const PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))";

const browser = await chromium.launch({
  executablePath: process.env.MBTGEN_CHROMIUM ?? "/usr/bin/chromium",
});
const page = await browser.newPage();
const address = pathToFileURL(process.argv[2]).href;

/** @type {(name: string, before: string, act: () => Promise<unknown>) => Promise<void>} */
async function time(name, before, act) {
  const times = [];
  for (let run = 0; run < RUNS; run++) {
    await page.goto("about:blank");
    await page.goto(before);
    const start = performance.now();
    await act();
    await page.evaluate(PAINTED);
    times.push(performance.now() - start);
  }
  console.log(`${name}: ${times.sort((a, b) => a - b)[(RUNS - 1) / 2].toFixed(0)} ms`);
}

await time("opening", "about:blank", () => page.goto(address));
for (const view of ["spec", "tests", "requirements", "mutants"]) {
  await time(view, address, () => page.goto(`${address}#${view}`));
}
await time("a search", `${address}#tests`, () => page.getByRole("searchbox").fill("o"));
await browser.close();
