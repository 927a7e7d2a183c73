// The list of tests, and one test in full.

import { coverage, page, testsByMark, verdictOf } from "./data.js";
import { address, badge, counted, html, paged, placeLink, prose } from "./dom.js";
import { sequenceDiagram } from "./sequence.js";
import { timelineDiagram } from "./timeline.js";

/** @param {URLSearchParams} query */
export function testsView(query) {
  const [mark, set, verdict] = ["mark", "set", "verdict"].map((name) => query.get(name));
  const marked =
    mark === null ? page.tests.map((_, number) => number) : (testsByMark[Number(mark)] ?? []);
  const chosen = marked.filter((number) => {
    const test = page.tests[number];
    return (set === null || test.set === set) && (verdict === null || verdictOf(test) === verdict);
  });
  let current = Number(query.get("test") ?? chosen[0]);
  const [list, detail] = [html("div", { class: "tests" }), html("div", { class: "detail" })];
  const showCurrent = () =>
    detail.replaceChildren(page.tests[current] ? testInFull(current) : "There is no such test.");
  /** @param {number} number */
  const entry = (number) => {
    const test = page.tests[number];
    const href = address("tests", { ...Object.fromEntries(query), test: number });
    const link = html(
      "a",
      {
        href,
        "aria-current": number === current ? "true" : null,
        "data-status": page.run && verdictOf(test),
      },
      test.name,
    );
    // The list stays as it is, with its search and its page.
    link.onclick = (event) => {
      event.preventDefault();
      history.replaceState(null, "", href);
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      link.setAttribute("aria-current", "true");
      current = number;
      showCurrent();
    };
    return link;
  };
  const search = html("input", {
    type: "search",
    placeholder: "Search names and calls",
    "aria-label": "Search names and calls",
  });
  const showList = () => {
    const text = search.value.toLowerCase();
    const fitting = page.steps.map((step) => step.call.toLowerCase().includes(text));
    const found = chosen.filter((number) => {
      const test = page.tests[number];
      return test.name.toLowerCase().includes(text) || test.steps.some((step) => fitting[step]);
    });
    list.replaceChildren(
      html("p", { class: "note" }, counted(found.length, "test")),
      paged(found, (some) => html("div", {}, some.map(entry)), found.indexOf(current)),
    );
  };
  search.oninput = showList;
  showList();
  showCurrent();
  const filter =
    mark !== null
      ? `in which ${page.marks[Number(mark)]}`
      : set !== null
        ? `of \`${set}\``
        : verdict && `with the verdict “${verdict}”`;
  return html(
    "div",
    {},
    filter &&
      html("p", {}, prose(`Tests ${filter}. `), html("a", { href: address("tests") }, "Show all")),
    html("div", { class: "split" }, html("div", {}, search, list), detail),
  );
}

/** @param {number} number */
function testInFull(number) {
  const test = page.tests[number];
  const { outcome } = test;
  const goals = coverage.goals.filter((goal) => goal.test === number);
  const conditions = test.steps.map((step) => {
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
      ` ${counted(test.steps.length || (outcome?.steps ?? 0), "step")}, in the set `,
      html("code", {}, test.set),
    ),
    outcome?.strayed === true &&
      html("p", {}, "The system took another legal branch than the one drawn here."),
    outcome?.summary && html("p", {}, prose(outcome.summary)),
    outcome?.timeline && timelineDiagram(outcome.timeline),
    test.steps.length > 0 && html("div", { class: "drawing" }, sequenceDiagram(test)),
    outcome?.details && html("pre", {}, outcome.details),
    test.steps.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, "The decisions of each step"),
        html("ol", {}, conditions),
      ),
    goals.length > 0 &&
      html(
        "details",
        {},
        html("summary", {}, `${counted(goals.length, "goal")} credited to it`),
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
