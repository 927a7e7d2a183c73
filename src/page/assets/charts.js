// The statecharts, coloured by what the tests do in them.

import { coverage, statusOf, testsByMark, worst } from "./data.js";
import {
  address,
  badge,
  cut,
  html,
  markLink,
  paged,
  placeLink,
  prose,
  row,
  section,
  svg,
  table,
} from "./dom.js";
import { placeStates, route } from "./layout.js";

/** @typedef {import("./data.js").Chart} Chart */
/** @typedef {import("./data.js").Transition} Transition */
/** @typedef {import("./layout.js").Box} Box */

/** More could not be told apart, so then only the table has them. */
const MOST_ARROWS = 150;

/** @param {Transition} transition */
function statusOfTransition({ mark, goal }) {
  if (testsByMark[mark].length) return "covered";
  return goal === null ? "unreached" : statusOf(coverage.goals[goal]);
}

export function chartsView() {
  return html(
    "div",
    {},
    coverage.charts.map((chart) => {
      const states = chart.states.slice(1).filter((state) => state.kind !== "history");
      const [entered, fired] = [states, chart.transitions].map(
        (all) => `${all.filter((own) => testsByMark[own.mark].length).length} of ${all.length}`,
      );
      /** @param {Transition} own */
      const listed = (own) => {
        const why =
          own.goal === null || testsByMark[own.mark].length ? null : coverage.goals[own.goal].why;
        return row([
          badge(statusOfTransition(own)),
          [html("code", {}, own.title), html("div", { class: "note" }, prose(why ?? ""))],
          markLink(own.mark),
          placeLink(own.at),
        ]);
      };
      return section(
        chart.states[0].name,
        html(
          "p",
          {},
          `The tests enter ${entered} states${chart.transitions.length ? `, and fire ${fired} transitions` : ""}.`,
        ),
        html("div", { class: "drawing" }, drawChart(chart)),
        chart.transitions.length > 0 &&
          paged(chart.transitions, (some) =>
            table(["status", "transition", "fires in", ""], some.map(listed)),
          ),
      );
    }),
  );
}

/** @param {Chart} chart */
function drawChart(chart) {
  const boxes = placeStates(chart);
  const parents = new Set(chart.states.map((state) => state.parent));
  const states = chart.states.map((state, number) => {
    if (number === 0) return null;
    const [{ x, y, width, height }, isLeaf] = [boxes[number], !parents.has(number)];
    const count = testsByMark[state.mark].length;
    const status = state.kind === "history" ? null : count ? "covered" : "unreached";
    return svg(
      "a",
      {
        href: address("tests", { mark: state.mark }),
        class: `state ${state.kind}${isLeaf ? " leaf" : ""}`,
        "data-status": status,
      },
      svg("title", {}, status ? `${state.name}: entered in ${count} of the tests` : state.name),
      svg("rect", { x, y, width, height, rx: 9 }),
      state.start && svg("circle", { cx: x + 10, cy: y + (isLeaf ? height / 2 : 13), r: 3.5 }),
      svg(
        "text",
        isLeaf
          ? { x: x + width / 2, y: y + 22, "text-anchor": "middle" }
          : { x: x + 20, y: y + 17 },
        state.name,
      ),
    );
  });
  const obstacles = boxes.filter((_, number) => !parents.has(number));
  const { arrows, extent } = drawArrows(chart, boxes, obstacles);
  const all = [...boxes.slice(1), ...obstacles, ...extent];
  const [left, top] = [
    Math.min(0, ...all.map((box) => box.x)),
    Math.min(...all.map((box) => box.y)),
  ].map((own) => own - 12);
  const [width, height] = [
    Math.max(...all.map((box) => box.x + box.width)) - left + 12,
    Math.max(...all.map((box) => box.y + box.height)) - top + 12,
  ];
  return svg(
    "svg",
    { class: "chart", width, height, viewBox: `${left} ${top} ${width} ${height}` },
    states,
    arrows,
  );
}

/**
 * One arrow stands for all transitions between two states. Each label becomes an obstacle.
 * @param {Chart} chart
 * @param {Box[]} boxes
 * @param {Box[]} obstacles
 */
function drawArrows(chart, boxes, obstacles) {
  /** @type {Map<string, {source: number, target: number, transitions: Transition[]}>} */
  const pairs = new Map();
  for (const transition of chart.transitions) {
    for (const target of transition.targets) {
      const [{ source }, key] = [transition, `${transition.source} ${target}`];
      const pair = pairs.get(key) ?? { source, target, transitions: [] };
      pair.transitions.push(transition);
      pairs.set(key, pair);
    }
  }
  /** @type {Box[]} */
  const extent = [];
  const drawn = pairs.size > MOST_ARROWS ? [] : [...pairs.values()];
  drawn.sort((a, b) => Number(b.source === b.target) - Number(a.source === a.target));
  const parts = drawn.map(({ source, target, transitions }) => {
    const text = cut(
      [...new Set(transitions.map((own) => own.trigger.replace(/\(.*\)$/, "")))].join(", "),
      22,
    );
    const { curve, label } = route(boxes[source], boxes[target], text, obstacles);
    const [start, control, end] = curve;
    obstacles.push(label);
    extent.push(...[start, end].map(([x, y]) => ({ x, y, width: 0, height: 0 })));
    const angle = (Math.atan2(end[1] - control[1], end[0] - control[0]) * 180) / Math.PI;
    const status = worst(transitions.map(statusOfTransition));
    const title = transitions.map((own) => `${own.title}: ${statusOfTransition(own)}`).join("\n");
    const href = address("tests", { mark: transitions[0].mark });
    return [
      svg(
        "g",
        { class: "transition", "data-status": status },
        svg("path", { d: `M${start}Q${control} ${end}` }),
        svg("path", {
          class: "head",
          d: "M0 0L-9 -4V4Z",
          transform: `translate(${end}) rotate(${angle})`,
        }),
      ),
      svg(
        "a",
        { class: "label", href, "data-status": status },
        svg("title", {}, title),
        svg(
          "text",
          { x: label.x + label.width / 2, y: label.y + 12, "text-anchor": "middle" },
          text,
        ),
      ),
    ];
  });
  return { arrows: [...parts.map((own) => own[0]), ...parts.map((own) => own[1])], extent };
}
