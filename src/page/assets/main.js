// The frame of the page. The address after `#` says which view it shows.

import { chartsView } from "./charts.js";
import { coverage, page } from "./data.js";
import { address, counted, html } from "./dom.js";
import { goalsView, mutantsView, survivors } from "./goals.js";
import { headline, overviewView } from "./overview.js";
import { requirementsView } from "./requirements.js";
import { sourceView } from "./source.js";
import { testsView } from "./tests.js";

/** @type {{name: string, title: string, exists: boolean, render: (query: URLSearchParams) => HTMLElement}[]} */
const ALL_VIEWS = [
  { name: "overview", title: "Overview", exists: true, render: overviewView },
  { name: "spec", title: "Spec", exists: coverage.files.length > 0, render: sourceView },
  { name: "tests", title: "Tests", exists: true, render: testsView },
  { name: "charts", title: "Charts", exists: coverage.charts.length > 0, render: chartsView },
  {
    name: "requirements",
    title: "Requirements",
    exists: page.requirements.length > 0,
    render: requirementsView,
  },
  {
    name: "mutants",
    title: `Surviving mutants (${survivors.length})`,
    exists: coverage.goals.length > 0,
    render: mutantsView,
  },
  { name: "goals", title: "Goals", exists: coverage.goals.length > 0, render: goalsView },
];
const views = ALL_VIEWS.filter((view) => view.exists);
const [navigation, content] = [html("nav"), html("main")];

function showView() {
  const [name, query] = location.hash.slice(1).split("?");
  const current = views.find((view) => view.name === name) ?? views[0];
  navigation.replaceChildren(
    ...views.map((view) =>
      html(
        "a",
        { href: address(view.name), "aria-current": view === current ? "page" : null },
        view.title,
      ),
    ),
  );
  content.replaceChildren(current.render(new URLSearchParams(query)));
  scrollTo(0, 0);
  content.querySelector(".current")?.scrollIntoView({ block: "center" });
}

const stepCount = page.tests.reduce(
  (sum, test) => sum + (test.steps.length || (test.outcome?.steps ?? 0)),
  0,
);
const size = `${counted(page.tests.length, "test")}, ${counted(stepCount, page.run && page.steps.length ? "planned step" : "step")}`;
document.title = `${page.system} · mbtgen`;
document.body.append(
  html(
    "header",
    {},
    html(
      "div",
      { class: "links" },
      html("h1", {}, page.system),
      headline(),
      html("span", { class: "note" }, size),
    ),
    navigation,
  ),
  content,
);
addEventListener("hashchange", showView);
showView();
