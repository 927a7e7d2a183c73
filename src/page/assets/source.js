// The spec, with each decision coloured by its status.

import { STATUSES, coverage, page, statusOf, worst } from "./data.js";
import { address, badge, html, markLink, prose } from "./dom.js";
import { goalCard } from "./goals.js";

/** @typedef {import("./data.js").Decision} Decision */

/** @param {Decision} decision */
const statusOfDecision = (decision) =>
  worst(decision.goals.map((goal) => statusOf(coverage.goals[goal])));

/** @param {URLSearchParams} query */
export function sourceView(query) {
  const [number, wanted] = [Number(query.get("file")), Number(query.get("line"))];
  const lines = (coverage.files[number]?.text ?? "").split("\n");
  /** @type {Decision[][]} */
  const onLine = lines.map(() => []);
  for (const decision of coverage.decisions.filter((own) => own.at.file === number)) {
    for (let line = decision.at.start[0]; line <= decision.at.end[0]; line++)
      onLine[line - 1].push(decision);
  }
  const panel = html(
    "aside",
    { "aria-live": "polite" },
    html("p", { class: "note" }, "Choose a coloured decision to see its goals and its tests."),
  );
  /** @param {Decision[]} decisions */
  const select = (decisions) => panel.replaceChildren(...decisions.flatMap(explained));
  if (onLine[wanted - 1]?.length) select(onLine[wanted - 1]);
  const shown = lines.map((text, place) =>
    html(
      "div",
      { class: place + 1 === wanted ? "line current" : "line", "data-number": place + 1 },
      painted(text, place + 1, onLine[place], select),
    ),
  );
  const files = coverage.files.map((file, own) =>
    html(
      "a",
      { href: address("spec", { file: own }), "aria-current": own === number ? "page" : null },
      file.name,
    ),
  );
  return html(
    "div",
    {},
    html(
      "p",
      { class: "links" },
      files,
      html("span", { class: "gap" }),
      STATUSES.map((own) => badge(own)),
    ),
    html("div", { class: "split wide" }, html("div", { class: "source" }, shown), panel),
  );
}

/** @param {Decision} decision */
function explained(decision) {
  const outcomes = decision.marks.map((mark) =>
    html("li", {}, prose(page.marks[mark]), ": ", markLink(mark)),
  );
  return [
    html("ul", {}, outcomes),
    ...decision.goals.map((goal) => goalCard(coverage.goals[goal])),
  ];
}

/**
 * Cuts a line wherever a decision starts or ends. Each piece has the colour of the innermost.
 * @param {string} text
 * @param {number} line
 * @param {Decision[]} decisions
 * @param {(decisions: Decision[]) => void} select
 */
function painted(text, line, decisions, select) {
  const ranges = decisions.map((decision) => {
    const { start, end } = decision.at;
    const from = start[0] === line ? start[1] : text.length - text.trimStart().length;
    return { decision, from, to: end[0] === line ? end[1] : text.length, lines: end[0] - start[0] };
  });
  ranges.sort((a, b) => a.to - a.from - (b.to - b.from) || a.lines - b.lines);
  const cuts = [...new Set([0, text.length, ...ranges.flatMap((own) => [own.from, own.to])])].sort(
    (a, b) => a - b,
  );
  return cuts.slice(1).map((to, place) => {
    const from = cuts[place];
    const around = ranges
      .filter((own) => own.from <= from && to <= own.to)
      .map((own) => own.decision);
    if (!around.length) return text.slice(from, to);
    const status = statusOfDecision(around[0]);
    const piece = html(
      "mark",
      { "data-status": status, title: status, tabindex: 0 },
      text.slice(from, to),
    );
    piece.onfocus = () => select(around);
    return piece;
  });
}
