// The first view: the verdicts, the goals, and what a pass means.

import { STATUSES, TEST, VERDICTS, coverage, page, statusOf, verdictOf } from "./data.js";
import {
  badge,
  counted,
  grouped,
  html,
  paged,
  placeLink,
  prose,
  row,
  section,
  table,
  testLink,
} from "./dom.js";
import { address } from "./navigation.js";
import { timelineDiagram } from "./timeline.js";

const TESTS_OF_A_CAUSE = 3;

export function overviewView() {
  return html("div", {}, verdicts(), goalCounts(), meaning(), undecided(), environment());
}

/** It is green only if every test ran and passed, and the suite leaves nothing undecided. */
export function headline() {
  const seen = new Set(page.tests.map(verdictOf));
  if (!page.run) return badge("not run");
  if (seen.has("fail")) return badge("fail", "failed");
  if (!seen.has("pass") && !seen.has("inconclusive")) return badge("inconclusive", "no test ran");
  const hasEmptySet = coverage.sets.some((set) =>
    page.tests.every((test) => test.set !== set.name),
  );
  if (seen.has("inconclusive") || page.run.interrupted || page.undecided.length || hasEmptySet)
    return badge("inconclusive");
  return seen.has("not run") ? badge("inconclusive", "passed in part") : badge("pass", "passed");
}

function verdicts() {
  if (!page.run) return null;
  const counts = VERDICTS.map((verdict) => {
    const count = page.tests.filter((test) => verdictOf(test) === verdict).length;
    const href = address("tests", { verdict });
    return count > 0 && html("a", { href }, badge(verdict, `${verdict}: ${grouped(count)}`));
  });
  /** @param {import("./data.js").Cause} cause */
  const shown = (cause) => {
    const some = cause.tests.slice(0, TESTS_OF_A_CAUSE).map(testLink);
    const more = cause.tests.length - some.length;
    const among = `In ${counted(cause.tests.length, TEST)}${cause.shrunk ? ", shrunk from the first" : ""}:`;
    return html(
      "article",
      { "data-status": cause.verdict },
      html("h3", {}, badge(cause.verdict), " ", prose(cause.summary)),
      cause.timeline && timelineDiagram(cause.timeline),
      cause.details && html("pre", {}, cause.details),
      html(
        "p",
        { class: "links" },
        among,
        some,
        more > 0 &&
          html(
            "a",
            { href: address("tests", { cause: cause.tests[0] }) },
            `and ${grouped(more)} more`,
          ),
      ),
    );
  };
  return section(
    "Verdicts",
    html("p", { class: "links" }, counts),
    page.run.interrupted && html("p", {}, "mbtgen was interrupted, so the run is not whole."),
    paged("causes", page.run.causes, (causes) => html("div", {}, causes.map(shown))),
  );
}

function goalCounts() {
  if (!coverage.goals.length) return null;
  const statuses = [...STATUSES].reverse();
  const rows = [...new Set(coverage.goals.map((goal) => goal.kind))].map((kind) => {
    const own = coverage.goals.filter((goal) => goal.kind === kind);
    const counts = statuses.map((status) => own.filter((goal) => statusOf(goal) === status).length);
    const parts = statuses.map((status, place) =>
      html("i", { "data-status": status, style: `flex: ${counts[place]}` }),
    );
    const cells = statuses.map((status, place) =>
      counts[place]
        ? html("a", { href: address("goals", { kind, status }) }, grouped(counts[place]))
        : "0",
    );
    return row([kind, ...cells, html("span", { class: "bar" }, parts)]);
  });
  return section(
    "What the suite covers",
    table(["goal", ...statuses, ""], rows, "figures"),
    html(
      "p",
      { class: "note" },
      "An infeasible goal is proved to have no test. A missed one has a test, which this suite lacks. " +
        "An unreached one was neither met nor proved infeasible. These figures are about the whole suite as planned, whatever was run.",
    ),
  );
}

function meaning() {
  /** @param {import("./data.js").TestSet} set */
  const reduction = (set) => {
    const rows = set.stages.map((stage) =>
      row([stage.name, prose(stage.states), [html("b", {}, stage.left), ` ${stage.unit}`]]),
    );
    return html(
      "div",
      {},
      html(
        "h3",
        { class: "links" },
        html("a", { href: address("tests", { set: set.name }) }, set.name),
        placeLink(set.at),
      ),
      table(["hypothesis", "states", "leaves"], rows, "reduction"),
    );
  };
  const unknown = page.run?.walks
    ? "These are random walks. They show nothing of the sequences and the values that they did not draw."
    : "The hypotheses that chose these tests are not known here, and a pass says nothing of sequences that were not run.";
  return section(
    "When a pass means “correct”",
    html(
      "p",
      {},
      "Tests that pass show that the system is correct only if all of this holds of it.",
    ),
    coverage.sets.length ? coverage.sets.map(reduction) : html("p", {}, unknown),
    html("h3", {}, "For all tests"),
    html(
      "ul",
      {},
      page.assumptions.map((text) => html("li", {}, prose(text))),
    ),
  );
}

function undecided() {
  if (!page.undecided.length) return null;
  return section(
    "Undecided, and so untested",
    paged("undecided", page.undecided, (some) =>
      table(
        ["set", "what", "why"],
        some.map((own) => row([own.set, html("code", {}, own.what), prose(own.why)])),
      ),
    ),
  );
}

function environment() {
  const rows = Object.entries(page.environment).map(([name, value]) =>
    row([name, html("code", {}, String(value))]),
  );
  return html(
    "details",
    {},
    html("summary", {}, "How this page was made"),
    table(["setting", "value"], rows),
  );
}
