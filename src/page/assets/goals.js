// Goals, and the mutants that survive.

import { coverage, statusOf } from "./data.js";
import { badge, counted, html, paged, placeLink, prose, section, testLink } from "./dom.js";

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
    goal.test !== null && html("p", { class: "note" }, "Met by ", testLink(goal.test)),
    goal.witness &&
      html("p", { class: "note" }, "This would meet it: ", html("code", {}, goal.witness)),
    goal.why && html("p", { class: "note" }, prose(goal.why)),
  );
}

/** @param {import("./data.js").Goal[]} goals */
const cards = (goals) => paged(goals, (some) => html("div", {}, some.map(goalCard)));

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
      `Of ${counted(all.length, "small change")} to the spec, the suite finds ${found}, ${alike} are proved to change no answer, and ${survivors.length} survive. A system with a survivor's fault may pass.`,
    ),
    cards(survivors),
  );
}

/** @param {URLSearchParams} query */
export function goalsView(query) {
  const [kind, status] = [query.get("kind"), query.get("status")];
  const goals = coverage.goals.filter((goal) =>
    kind
      ? goal.kind === kind && statusOf(goal) === status
      : goal.kind !== "mutants" && goal.status !== "covered",
  );
  const title = kind ? `Goals of ${kind} that are ${status}` : "Goals without a test";
  return section(
    title,
    goals.length ? cards(goals) : html("p", {}, "There are none, apart from any mutants."),
  );
}
