// The matrix of requirements and use cases against tests.

import { VERDICTS, page, stepsSent, testsByMark, verdictOf } from "./data.js";
import { badge, grouped, html, markLink, paged, row, section, table, testLink } from "./dom.js";

const NOT_REACHED = "not reached";
/** @type {Record<string, string>} */
const SIGNS = { fail: "✕", [NOT_REACHED]: "○", "not run": "○" };

/**
 * A test says nothing of a requirement that it stopped short of.
 * @type {(test: import("./data.js").Test, mark: number) => string}
 */
const verdictOn = (test, mark) =>
  test.outcome && stepsSent(test) < test.needs[mark] && verdictOf(test) !== "not run"
    ? NOT_REACHED
    : verdictOf(test);

export function requirementsView() {
  const summary = page.requirements.map(({ kind, name, mark }, place) => {
    const verdicts = testsByMark[mark].map((number) => verdictOn(page.tests[number], mark));
    const counts = [...VERDICTS, NOT_REACHED]
      .filter((verdict) => page.run && verdicts.includes(verdict))
      .map((verdict) =>
        badge(verdict, `${verdict}: ${grouped(verdicts.filter((own) => own === verdict).length)}`),
      );
    return row([
      String(place + 1),
      name,
      kind,
      markLink(mark),
      verdicts.length ? html("span", { class: "links" }, counts) : badge("missed", "untested"),
    ]);
  });
  /** @param {import("./data.js").Test} test */
  const touched = (test) => {
    const cells = page.requirements.map(({ name, mark }) => {
      const status = page.run ? verdictOn(test, mark) : "covered";
      const sign = html(
        "span",
        { "data-status": status, title: `${name}: ${status}` },
        SIGNS[status] ?? "●",
      );
      return mark in test.needs && sign;
    });
    return row([testLink(test.name), ...cells]);
  };
  const titles = ["test", ...page.requirements.map((_, place) => String(place + 1))];
  return html(
    "div",
    {},
    section(
      "Requirements and use cases",
      html(
        "p",
        {},
        "A test touches those of each operation that it has accepted, and of each state that it enters.",
      ),
      table(["", "name", "kind", "planned in", ""], summary, "requirements"),
    ),
    section(
      "Against the tests",
      paged("page", page.tests, (some) =>
        html("div", { class: "drawing" }, table(titles, some.map(touched), "matrix")),
      ),
    ),
  );
}
