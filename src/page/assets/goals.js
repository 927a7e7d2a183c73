// Goals, and the mutants that survive.

import { STATUSES, coverage, page, statusOf } from "./data.js";
import {
  badge,
  counted,
  grouped,
  html,
  paged,
  placeLink,
  prose,
  section,
  testLink,
} from "./dom.js";
import { changedAddress } from "./navigation.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  missed: "Some test would meet each of these, and this suite lacks it.",
  unreached: "No test was found for these, and no proof that there is none.",
  infeasible: "These are proved to have no test.",
  covered: "A test of this suite meets each of these.",
};

/** @param {import("./data.js").Goal} goal */
const isOpen = (goal) => !["covered", "infeasible"].includes(goal.status);

export const survivors = coverage.goals.filter((goal) => goal.kind === "mutants" && isOpen(goal));

/** @param {import("./data.js").Goal} goal */
export function goalCard(goal) {
  /** @type {(text: string, sign: string, status: string) => HTMLElement[]} */
  const lines = (text, sign, status) =>
    text.split("\n").map((line) => html("div", { "data-status": status }, `${sign} ${line}`));
  return html(
    "article",
    { "data-status": statusOf(goal) },
    html("p", {}, badge(statusOf(goal)), " ", prose(goal.what), " ", placeLink(goal.at)),
    goal.diff &&
      html(
        "pre",
        { class: "diff" },
        lines(goal.diff[0], "-", "missed"),
        lines(goal.diff[1], "+", "covered"),
      ),
    goal.test !== null &&
      html("p", { class: "note" }, "Met by ", testLink(page.tests[goal.test].name)),
    goal.witness &&
      html("p", { class: "note" }, "This would meet it: ", html("code", {}, goal.witness)),
    goal.why && html("p", { class: "note" }, prose(goal.why)),
  );
}

/** @type {(name: string, goals: import("./data.js").Goal[]) => HTMLElement} */
const cards = (name, goals) => paged(name, goals, (some) => html("div", {}, some.map(goalCard)));

export function mutantsView() {
  const all = coverage.goals.filter((goal) => goal.kind === "mutants");
  const [found, alike] = ["covered", "infeasible"].map(
    (status) => all.filter((goal) => goal.status === status).length,
  );
  return section(
    "Surviving mutants",
    html(
      "p",
      {},
      `Of ${counted(all.length, "small change")} to the spec, the suite finds ${grouped(found)}, ${grouped(alike)} ${alike === 1 ? "is" : "are"} proved to change no answer, and ${grouped(survivors.length)} ${survivors.length === 1 ? "survives" : "survive"}. A system with a survivor's fault may pass.`,
    ),
    cards("page", survivors),
  );
}

/** @param {URLSearchParams} query */
export function goalsView(query) {
  const [kind, status] = [query.get("kind"), query.get("status")];
  const ofKind = coverage.goals.filter((goal) => kind === null || goal.kind === kind);
  /** @param {string} own */
  const having = (own) => ofKind.filter((goal) => statusOf(goal) === own);
  const shown = STATUSES.filter((own) => (status === null ? own !== "covered" : own === status));
  const sections = shown
    .filter((own) => having(own).length > 0)
    .map((own) =>
      section(
        counted(having(own).length, `${own} goal`),
        html("p", { class: "note" }, MEANINGS[own]),
        cards(own, having(own)),
      ),
    );
  /** @type {(name: string, value: string | null, text: string) => HTMLElement} */
  const choice = (name, value, text) => {
    const pages = Object.fromEntries(STATUSES.map((own) => [own, null]));
    const href = changedAddress({ ...pages, [name]: value });
    return html("a", { href, "aria-current": query.get(name) === value ? "page" : null }, text);
  };
  const kinds = [...new Set(coverage.goals.map((goal) => goal.kind))];
  return html(
    "div",
    {},
    html(
      "p",
      { class: "links" },
      "Status:",
      choice("status", null, "without a test"),
      STATUSES.map((own) => choice("status", own, `${own} (${grouped(having(own).length)})`)),
    ),
    html(
      "p",
      { class: "links" },
      "Kind:",
      choice("kind", null, "all"),
      kinds.map((own) => choice("kind", own, own)),
    ),
    sections.length > 0 ? sections : html("p", {}, "There are none."),
  );
}
