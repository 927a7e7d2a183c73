// The frame of the page. The address after `#` says which view it shows.

import { chartsView } from "./charts.js";
import { TEST, coverage, page } from "./data.js";
import { counted, html } from "./dom.js";
import { goalsView, mutantsView, survivors } from "./goals.js";
import { address, currentQuery, goTo, rememberScroll, viewName } from "./navigation.js";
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
    exists: page.requirements.length > 0 && !page.run?.walks,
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
  const current = views.find((view) => view.name === viewName()) ?? views[0];
  const { scroll } = history.state ?? {};
  const isSameView = navigation.querySelector("[aria-current]")?.textContent === current.title;
  const scrolled = isSameView ? scrollY : 0;
  navigation.replaceChildren(
    ...views.map((view) =>
      html(
        "a",
        { href: address(view.name), "aria-current": view === current ? "page" : null },
        view.title,
      ),
    ),
  );
  content.replaceChildren(current.render(currentQuery()));
  // A view marks what its address has chosen.
  const chosen = content.querySelector(".chosen");
  scrollTo(0, chosen ? scrolled : 0);
  goTo(chosen instanceof HTMLElement ? chosen : content);
  if (scroll !== undefined) scrollTo(0, scroll);
}

const stepCount = page.tests.reduce(
  (sum, test) => sum + (test.steps.length || (test.outcome?.steps ?? 0)),
  0,
);
const size = `${counted(page.tests.length, TEST)}, ${counted(stepCount, page.run && page.steps.length ? "planned step" : "step")}`;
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
history.scrollRestoration = "manual";
addEventListener("click", rememberScroll, { capture: true });
addEventListener("scrollend", rememberScroll);
addEventListener("hashchange", showView);
showView();
