// The matrix of requirements and use cases against tests.

import { VERDICTS, page, stepsSent, testsByMark, verdictOf } from "./data.js";
import { badge, grouped, html, markLink, paged, row, section, table, testLink } from "./dom.js";

const [FAILS_LATER, NOT_REACHED] = ["fails later", "not reached"];
/** @type {Record<string, string>} */
const SIGNS = {
  pass: "●",
  fail: "✕",
  [FAILS_LATER]: "△",
  known: "◆",
  inconclusive: "?",
  [NOT_REACHED]: "○",
  "not run": "–",
};

/**
 * A test says nothing of a requirement that it stopped short of. One that it touched before its
 * wrong step may be at fault, or not.
 * @type {(test: import("./data.js").Test, mark: number) => string}
 */
function verdictOn(test, mark) {
  const verdict = verdictOf(test);
  if (verdict !== "not run" && stepsSent(test) < test.needs[mark]) return NOT_REACHED;
  const isElsewhere = test.outcome?.wrong && !test.blamed.includes(mark);
  return verdict === "fail" && isElsewhere ? FAILS_LATER : verdict;
}

function explanation() {
  const states = page.coverage
    ? ", and of each state that it enters."
    : ". Those of states are shown only with --spec.";
  const verdicts =
    " It fails those of its wrong step. For the ones before that step it “fails later”, since an earlier call may have left a wrong state.";
  return `A test touches those of each operation that it calls${states}${page.run ? verdicts : ""}`;
}

function legend() {
  const signs = Object.entries(SIGNS).map(([status, sign]) => badge(status, `${sign} ${status}`));
  return page.run && html("p", { class: "links" }, signs);
}

export function requirementsView() {
  const summary = page.requirements.map(({ kind, name, mark, onlyRefused }, place) => {
    const verdicts = testsByMark[mark].map((number) => verdictOn(page.tests[number], mark));
    const counts = [...VERDICTS, FAILS_LATER, NOT_REACHED]
      .filter((verdict) => page.run && verdicts.includes(verdict))
      .map((verdict) =>
        badge(verdict, `${verdict}: ${grouped(verdicts.filter((own) => own === verdict).length)}`),
      );
    if (onlyRefused) counts.push(badge("missed", "only refusals"));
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
        SIGNS[status] ?? SIGNS.pass,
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
      html("p", {}, explanation()),
      table(["", "name", "kind", "planned in", ""], summary, "requirements"),
    ),
    section(
      "Against the tests",
      legend(),
      paged("page", page.tests, (some) =>
        html("div", { class: "drawing" }, table(titles, some.map(touched), "matrix")),
      ),
    ),
  );
}
