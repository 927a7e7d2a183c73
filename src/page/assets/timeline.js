// Calls that no order explains, with a lane for each client.

import { CHARACTER, cut, html, svg } from "./dom.js";

const LANE = 34;
const EVENT = 24;
const LONGEST_EVENT = 120;

/** @param {import("./data.js").Timeline} timeline */
export function timelineDiagram({ before, rows, bars }) {
  const lanes = Math.max(...bars.map((bar) => bar.lane)) + 1;
  const margin = "client".length * CHARACTER + 8;
  /** @param {number} lane */
  const middle = (lane) => margin + (lane + 0.5) * LANE;
  /** @param {number} row */
  const level = (row) => (row + 1.7) * EVENT;
  const [start, bottom] = [middle(lanes), level(rows.length - 0.5)];
  const heads = Array.from({ length: lanes }, (_, lane) =>
    svg(
      "g",
      { class: "lifeline" },
      svg("line", { x1: middle(lane), x2: middle(lane), y1: EVENT, y2: bottom }),
      svg("text", { x: middle(lane), y: 16, "text-anchor": "middle" }, String(lane + 1)),
    ),
  );
  const calls = bars.map(({ lane, first, last, lost }) => {
    const isWrong = last !== null && rows[last].wrong;
    const y = level(first) - 5;
    return svg("rect", {
      class: `span${lost ? " lost" : ""}${isWrong ? " culprit" : ""}`,
      x: middle(lane) - 6,
      y,
      width: 12,
      height: (last === null ? bottom : level(last) + 5) - y,
      rx: 3,
    });
  });
  const texts = rows.map(
    ({ label, text, wrong }) =>
      `${label} ${cut(text, LONGEST_EVENT)}${wrong ? " ← no order explains this" : ""}`,
  );
  const events = rows.map(({ text, wrong }, row) => {
    const lane = bars.find((bar) => bar.first === row || bar.last === row)?.lane ?? 0;
    return svg(
      "g",
      { class: wrong ? "event culprit" : "event" },
      svg("title", {}, text),
      svg("line", { x1: middle(lane) + 8, x2: start - 4, y1: level(row), y2: level(row) }),
      svg("text", { x: start, y: level(row) + 4 }, texts[row]),
    );
  });
  const width = start + Math.max(...texts.map((text) => text.length)) * CHARACTER + 8;
  const about = "timeline of the calls that no order explains";
  return html(
    "div",
    { class: "drawing" },
    before && html("p", { class: "note" }, "Before: ", html("code", {}, before)),
    svg(
      "svg",
      { width, height: bottom + 4, class: "timeline", role: "img", "aria-label": about },
      svg("text", { x: 0, y: 16 }, "client"),
      heads,
      events,
      calls,
    ),
  );
}
