// One test in full. What went wrong comes first.

import { TEST, causeOf, coverage, page, stepsSent, testNumbers, verdictOf } from "./data.js";
import { badge, counted, html, lineLink, placeLink, prose } from "./dom.js";
import { address } from "./navigation.js";
import { sequenceDiagram } from "./sequence.js";
import { timelineDiagram } from "./timeline.js";

/** @param {import("./data.js").Test} test */
export function testInFull(test) {
  const { outcome, steps } = test;
  const number = testNumbers.get(test.name);
  const goals = coverage.goals.filter((goal) => goal.test === number);
  const drawn = outcome?.wrong ? Math.min(outcome.wrong.step + 1, steps.length) : steps.length;
  const conditions = steps.map((step) => {
    const own = page.steps[step];
    return html(
      "li",
      {},
      html("code", {}, own.call),
      html("div", { class: "note" }, own.conditions.join("; ")),
    );
  });
  return html(
    "div",
    {},
    html("h2", { class: "name" }, test.name),
    html(
      "p",
      {},
      page.run && badge(verdictOf(test)),
      ` ${counted(steps.length || (outcome?.steps ?? 0), "step")}, in the set `,
      html("code", {}, test.set),
    ),
    outcome?.summary && problem(test, outcome),
    outcome?.strayed === true &&
      html("p", {}, "The system took another legal branch than the one drawn here."),
    outcome?.timeline && timelineDiagram(outcome.timeline),
    outcome && steps.length > 0 && stepsSent(test) === 0 && html("p", {}, "No step was sent."),
    steps.length > 0 && sequenceDiagram(test, 0, drawn),
    drawn < steps.length &&
      folded(
        `${counted(steps.length - drawn, "step")} that did not run`,
        sequenceDiagram(test, drawn, steps.length),
      ),
    outcome?.details &&
      (steps.length > 0 && outcome.wrong
        ? folded("The report", html("pre", {}, outcome.details))
        : html("pre", {}, outcome.details)),
    steps.length > 0 && folded("The decisions of each step", html("ol", {}, conditions)),
    goals.length > 0 &&
      folded(
        `${counted(goals.length, "goal")} credited to it`,
        html(
          "ul",
          {},
          goals.map((goal) =>
            html("li", {}, `${goal.kind}: `, prose(goal.what), " ", placeLink(goal.at)),
          ),
        ),
      ),
  );
}

/** @type {(title: string, content: Element) => HTMLElement} */
const folded = (title, content) => html("details", {}, html("summary", {}, title), content);

/** @type {(test: import("./data.js").Test, outcome: import("./data.js").Outcome) => HTMLElement} */
function problem(test, { verdict, summary, wrong }) {
  const count = causeOf(test.name)?.tests.length ?? 0;
  const href = address("tests", { cause: test.name });
  return html(
    "article",
    { class: "problem", "data-status": verdict },
    html("p", {}, prose(summary ?? "")),
    wrong && wrongStep(wrong.step, wrong.details),
    count > 0 && html("p", {}, html("a", { href }, `${counted(count, TEST)} with this cause`)),
  );
}

/** @type {(place: number, step: import("./data.js").WrongStep) => HTMLElement} */
function wrongStep(place, { call, expected, seen, line, text }) {
  /** @type {(label: string, ...parts: (Node | string)[]) => HTMLElement[]} */
  const fact = (label, ...parts) => [
    html("dt", {}, label),
    html("dd", {}, html("code", {}, parts)),
  ];
  return html(
    "dl",
    {},
    fact(`step ${place + 1}`, call),
    expected.flatMap((own, turn) => fact(turn ? "or" : "expected", ...withDifference(own, seen))),
    fact("seen", ...withDifference(seen, expected[0] ?? seen)),
    line && fact("spec", lineLink(line), ` ${text}`),
  );
}

/**
 * The text, in which the words between its common start and end with the other are bold.
 * A long word counts as several.
 * @type {(text: string, other: string) => (Node | string)[]}
 */
function withDifference(text, other) {
  const [own, others] = [text, other].map((whole) => whole.match(/\w{1,20}|[^]/gu) ?? []);
  const most = Math.min(own.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && own[start] === others[start]) start++;
  while (start + end < most && own.at(-1 - end) === others.at(-1 - end)) end++;
  const parts = [
    own.slice(0, start),
    own.slice(start, own.length - end),
    own.slice(own.length - end),
  ];
  const [before, differing, after] = parts.map((words) => words.join(""));
  return [before, html("b", {}, differing), after];
}
