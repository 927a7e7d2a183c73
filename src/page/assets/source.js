// The spec, with each decision coloured by its status.

import { STATUSES, coverage, page, statusOf, worst } from "./data.js";
import { badge, html, markLink, prose } from "./dom.js";
import { goalCard } from "./goals.js";
import { address, goTo, remember } from "./navigation.js";

/** @typedef {import("./data.js").Decision} Decision */
/** @typedef {(piece: HTMLElement, column: number, decisions: Decision[]) => void} Offer Lets the piece be chosen. */

/** @param {Decision} decision */
const statusOfDecision = (decision) =>
  worst(decision.goals.map((goal) => statusOf(coverage.goals[goal])));

/** @param {URLSearchParams} query */
export function sourceView(query) {
  const name = query.get("file") ?? coverage.files[0].name;
  const number = coverage.files.findIndex((file) => file.name === name);
  const [wanted, column] = [Number(query.get("line")), query.get("column")];
  const lines = (coverage.files[number]?.text ?? "").split("\n");
  /** @type {Decision[][]} */
  const onLine = lines.map(() => []);
  for (const decision of coverage.decisions.filter((own) => own.at.file === number)) {
    for (let line = decision.at.start[0]; line <= decision.at.end[0]; line++)
      onLine[line - 1].push(decision);
  }
  const panel = html(
    "aside",
    { "aria-label": "The chosen decision" },
    html("p", { class: "note" }, "Choose a coloured decision to see its goals and its tests."),
  );
  if (onLine[wanted - 1]?.length) panel.replaceChildren(...onLine[wanted - 1].flatMap(explained));
  /** @type {(piece: HTMLElement, decisions: Decision[]) => void} */
  const select = (piece, decisions) => {
    const back = html("button", {}, "Back to the decision");
    back.onclick = () => goTo(piece);
    panel.onkeydown = (event) => {
      if (event.key === "Escape") goTo(piece);
    };
    panel.replaceChildren(...decisions.flatMap(explained), back);
  };
  /** @type {(line: number) => Offer} */
  const offerOn = (line) => (piece, from, decisions) => {
    if (line === wanted && String(from) === column) select(piece, decisions);
    piece.onclick = () => {
      remember({ file: name, line, column: from });
      select(piece, decisions);
      goTo(panel);
    };
    piece.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      piece.click();
    };
  };
  const shown = lines.map((text, place) =>
    html(
      "div",
      { class: place + 1 === wanted ? "line chosen" : "line", "data-number": place + 1 },
      painted(text, place + 1, onLine[place], offerOn(place + 1)),
    ),
  );
  const files = coverage.files.map((file, own) =>
    html(
      "a",
      {
        href: address("spec", { file: file.name }),
        "aria-current": own === number ? "page" : null,
      },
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
    number < 0 && html("p", {}, "This page has no such file."),
    html("div", { class: "split wide" }, html("div", { class: "source" }, shown), panel),
  );
}

/** @param {Decision} decision */
function explained(decision) {
  const outcomes = decision.marks.map((mark) =>
    html("li", {}, prose(page.marks[mark].words), ": ", markLink(mark)),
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
 * @param {Offer} offer
 */
function painted(text, line, decisions, offer) {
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
      { "data-status": status, title: status, tabindex: 0, role: "button" },
      text.slice(from, to),
    );
    offer(piece, from, around);
    return piece;
  });
}
