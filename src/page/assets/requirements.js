// The matrix of requirements and use cases against tests.

import { VERDICTS, page, testsByMark, verdictOf } from "./data.js";
import { badge, grouped, html, markLink, paged, row, section, table, testLink } from "./dom.js";

export function requirementsView() {
  const summary = page.requirements.map(({ kind, name, mark }, place) => {
    const verdicts = testsByMark[mark].map((number) => verdictOf(page.tests[number]));
    const counts = VERDICTS.filter((verdict) => page.run && verdicts.includes(verdict)).map(
      (verdict) =>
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
  /** @param {number} number */
  const touched = (number) => {
    const test = page.tests[number];
    const status = page.run ? verdictOf(test) : "covered";
    const cells = page.requirements.map(
      ({ name, mark }) =>
        test.marks.includes(mark) &&
        html(
          "span",
          { "data-status": status, title: `${name}: ${status}` },
          status === "fail" ? "✕" : "●",
        ),
    );
    return row([testLink(number), ...cells]);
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
      table(["", "name", "kind", "touched by", ""], summary),
    ),
    section(
      "Against the tests",
      paged(
        page.tests.map((_, number) => number),
        (some) => html("div", { class: "drawing" }, table(titles, some.map(touched), "matrix")),
      ),
    ),
  );
}
