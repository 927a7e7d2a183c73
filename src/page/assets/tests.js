// The list of tests, beside the one that is open.

import { TEST, causeOf, markKeys, page, testNumbers, testsWith, verdictOf } from "./data.js";
import { counted, html, paged, prose } from "./dom.js";
import { address, changedAddress, remember } from "./navigation.js";
import { testInFull } from "./test.js";

/** @typedef {import("./data.js").Test} Test */

/** @param {URLSearchParams} query */
export function testsView(query) {
  const { tests, description } = filtered(query);
  const [list, detail] = [html("div", { class: "tests" }), html("div", { class: "detail" })];
  const hint = "Search names, calls and answers";
  const search = html("input", { type: "search", placeholder: hint, "aria-label": hint });
  /** @param {string | null} name Without one, the first test that is found is open. */
  const show = (name) => {
    const found = tests.filter(matcher(search.value));
    const current = name === null ? found[0] : page.tests[testNumbers.get(name) ?? -1];
    /** @param {Test[]} some */
    const entries = (some) =>
      html(
        "div",
        {},
        some.map((test) => entry(test, test === current)),
      );
    list.replaceChildren(
      html("p", { class: "note" }, counted(found.length, TEST)),
      paged("page", found, entries, found.indexOf(current)),
    );
    const missing = name === null ? "No test is found." : "This suite has no such test.";
    detail.replaceChildren(current ? testInFull(current) : missing);
  };
  search.value = query.get("search") ?? "";
  search.oninput = () => {
    remember({ search: search.value || null, test: null, page: null });
    show(null);
  };
  show(query.get("test"));
  detail.classList.toggle("chosen", query.has("test"));
  requestAnimationFrame(() => {
    const current = list.querySelector("[aria-current]");
    if (current instanceof HTMLElement) list.scrollTop = current.offsetTop - list.clientHeight / 2;
  });
  return html(
    "div",
    {},
    description &&
      html(
        "p",
        {},
        prose(`Tests ${description}. `),
        html("a", { href: address("tests") }, "Show all"),
      ),
    html("div", { class: "split" }, html("div", {}, search, list), detail),
  );
}

/** @type {(test: Test, isCurrent: boolean) => HTMLElement} */
const entry = (test, isCurrent) =>
  html(
    "a",
    {
      href: changedAddress({ test: test.name }),
      "aria-current": isCurrent ? "true" : null,
      "data-status": page.run && verdictOf(test),
    },
    test.name,
  );

/** @type {(query: URLSearchParams) => {tests: Test[], description: string | null}} */
function filtered(query) {
  const [set, verdict, cause] = ["set", "verdict", "cause"].map((name) => query.get(name));
  if (query.has("mark")) {
    const marks = query
      .getAll("mark")
      .map((key) => markKeys.indexOf(key))
      .filter((mark) => mark >= 0);
    const words = marks.map((mark) => page.marks[mark].words).join(", or ");
    return {
      tests: testsWith(marks).map((number) => page.tests[number]),
      description: words ? `in which ${words}` : "of something that this suite does not have",
    };
  } else if (cause !== null) {
    const names = new Set(causeOf(cause)?.tests);
    const tests = page.tests.filter((test) => names.has(test.name));
    return { tests, description: `with the same cause as \`${cause}\`` };
  } else if (set !== null) {
    return { tests: page.tests.filter((test) => test.set === set), description: `of \`${set}\`` };
  } else if (verdict !== null) {
    const tests = page.tests.filter((test) => verdictOf(test) === verdict);
    return { tests, description: `with the verdict “${verdict}”` };
  }
  return { tests: page.tests, description: null };
}

/**
 * A test is found if it has each word somewhere in its name, its steps or the report of its failure.
 * @type {(text: string) => (test: Test) => boolean}
 */
function matcher(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const steps = page.steps.map(({ call, sends, reasons, returns }) =>
    [call, ...sends.map((sent) => sent.message), ...reasons, returns ?? ""]
      .join("\n")
      .toLowerCase(),
  );
  const fitting = words.map((word) => steps.map((step) => step.includes(word)));
  return (test) =>
    words.every(
      (word, place) =>
        [test.name, test.outcome?.details ?? ""].some((text) =>
          text.toLowerCase().includes(word),
        ) || test.steps.some((step) => fitting[place][step]),
    );
}
