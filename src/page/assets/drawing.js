// Draws a statechart. Each state and each transition links to its tests.

import { coverage, statusOf, testsByMark, testsWith, worst } from "./data.js";
import { CHARACTER, counted, markAddress, svg, wrapped } from "./dom.js";
import { HEAD, LINE, placeStates, route } from "./layout.js";

/** @typedef {import("./data.js").Chart} Chart */
/** @typedef {import("./data.js").Transition} Transition */
/** @typedef {import("./layout.js").Box} Box */
/** @typedef {{width: number, height: number, rows: {transition: Transition | null, lines: string[]}[]}} Label */

/** More could not be told apart, so then only the table has them. */
const MOST_ARROWS = 150;
const MOST_IN_A_LABEL = 8;
const [LABEL_WIDTH, LABEL_LINES] = [30, 5];

/** @param {import("./data.js").State} state */
export const isHistory = (state) => state.kind.endsWith("history");

/** @param {Transition} transition */
export function statusOfTransition({ mark, goal }) {
  if (testsByMark[mark].length) return "covered";
  return goal === null ? "unreached" : statusOf(coverage.goals[goal]);
}

/** @param {Chart} chart */
export function drawChart(chart) {
  const { inner, pairs } = sorted(chart);
  const titles = chart.states.map((state) => titleOf(chart, state));
  const heads = titles.map((title, number) => ({
    width: Math.max(title.length * CHARACTER + 36, inner[number].width + 20),
    height: inner[number].height,
  }));
  const boxes = placeStates(
    chart,
    heads,
    pairs.map((pair) => pair.label),
  );
  const parents = new Set(chart.states.map((state) => state.parent));
  // The chart itself gets a frame only where something needs one.
  const first = chart.transitions.some((own) => own.source === 0) ? 0 : 1;
  const states = chart.states.slice(first).map((_, place) => {
    const number = first + place;
    const { x, y } = boxes[number];
    return [
      drawState(chart, number, titles[number], boxes[number], !parents.has(number)),
      ...drawLabel(inner[number], x + 10, y + HEAD - 6, "start"),
    ];
  });
  const obstacles = boxes.flatMap((box, number) => {
    const head = { ...box, width: heads[number].width, height: HEAD + heads[number].height };
    return parents.has(number) ? (number < first ? [] : [head]) : [box];
  });
  const arrows = pairs.map(({ source, target, transitions, label }) => {
    const { curve, place } = route(boxes[source], boxes[target], label, obstacles);
    obstacles.push({ ...place, isLabel: true });
    const line = drawArrow(curve, worst(transitions.map(statusOfTransition)));
    return { curve, line, texts: drawLabel(label, place.x + place.width / 2, place.y, "middle") };
  });
  const ends = arrows.flatMap(({ curve: [start, control, end] }) => {
    const top = [0, 1].map((axis) => (start[axis] + 2 * control[axis] + end[axis]) / 4);
    return [start, top, end].map(([x, y]) => ({ x, y, width: 0, height: 0 }));
  });
  return svg(
    "svg",
    { class: "chart", ...frame([...boxes.slice(first), ...obstacles, ...ends]) },
    states.flat(),
    arrows.map((arrow) => arrow.line),
    arrows.flatMap((arrow) => arrow.texts),
  );
}

/** @type {(chart: Chart, state: import("./data.js").State) => string} */
function titleOf({ states }, state) {
  if (isHistory(state)) {
    const first = state.default.length ? `, at first ${state.default.join(" and ")}` : "";
    return `${state.kind === "history" ? "H" : "H*"} ${state.name}${first}`;
  }
  const isRegion = state.parent !== null && states[state.parent].kind === "parallel";
  return isRegion ? `region ${state.name}` : state.name;
}

/**
 * A transition without a target is written inside its state. One arrow stands for all between two states.
 * @param {Chart} chart
 */
function sorted({ states, transitions }) {
  /** @type {Transition[][]} */
  const inner = states.map(() => []);
  /** @type {Map<string, {source: number, target: number, transitions: Transition[]}>} */
  const pairs = new Map();
  for (const transition of transitions) {
    const { source, targets } = transition;
    if (!targets.length) inner[source].push(transition);
    for (const target of targets) {
      const pair = pairs.get(`${source} ${target}`) ?? { source, target, transitions: [] };
      pair.transitions.push(transition);
      pairs.set(`${source} ${target}`, pair);
    }
  }
  const drawn = pairs.size > MOST_ARROWS ? [] : [...pairs.values()];
  drawn.sort((a, b) => Number(b.source === b.target) - Number(a.source === a.target));
  return {
    inner: inner.map(labelOf),
    pairs: drawn.map((pair) => ({ ...pair, label: labelOf(pair.transitions) })),
  };
}

/** @type {(transitions: Transition[]) => Label} */
function labelOf(transitions) {
  /** @type {Label["rows"]} */
  const rows = transitions.slice(0, MOST_IN_A_LABEL).map((transition) => {
    const { trigger, guard } = transition;
    const text = guard === null ? trigger : `${trigger} [${guard}]`;
    const lines = wrapped(text, LABEL_WIDTH, LABEL_LINES);
    return { transition, lines: lines.map((line, place) => (place ? `  ${line}` : line)) };
  });
  const more = transitions.length - rows.length;
  if (more > 0) rows.push({ transition: null, lines: [`and ${more} more in the table`] });
  const lines = rows.flatMap((own) => own.lines);
  const width = Math.max(0, ...lines.map((line) => line.length)) * CHARACTER * 0.92 + 6;
  return { rows, width, height: lines.length * LINE };
}

/** @type {(label: Label, x: number, top: number, anchor: string) => Element[]} */
function drawLabel({ rows }, x, top, anchor) {
  let y = top - 3;
  return rows.map(({ transition, lines }) => {
    const texts = lines.map((line) =>
      svg("text", { x, y: (y += LINE), "text-anchor": anchor }, line),
    );
    if (!transition) return svg("g", { class: "label" }, texts);
    const status = statusOfTransition(transition);
    return svg(
      "a",
      { class: "label", href: markAddress([transition.mark]), "data-status": status },
      svg("title", {}, `${transition.title}: ${status}`),
      texts,
    );
  });
}

/** @type {(chart: Chart, number: number, title: string, box: Box, isLeaf: boolean) => Element} */
function drawState(chart, number, title, { x, y, width, height }, isLeaf) {
  const state = chart.states[number];
  // A history is never active, so it counts the tests that go through it.
  const through = chart.transitions.filter((own) => own.targets.includes(number));
  const atStart = state.start && state.parent !== null ? [chart.states[state.parent]] : [];
  const marks = (isHistory(state) ? [...through, ...atStart] : [state]).map((own) => own.mark);
  const count = testsWith(marks).length;
  return svg(
    "a",
    {
      href: markAddress(marks.length ? marks : [state.mark]),
      class: `state ${state.kind}${isLeaf ? " leaf" : ""}`,
      "data-status": count ? "covered" : "unreached",
    },
    svg("title", {}, `${state.name}: entered in ${counted(count, "test")}`),
    svg("rect", { x, y, width, height, rx: isHistory(state) ? HEAD / 2 : 9 }),
    state.start && svg("circle", { cx: x + 10, cy: y + (isLeaf ? HEAD / 2 : 13), r: 3.5 }),
    svg(
      "text",
      isLeaf ? { x: x + width / 2, y: y + 22, "text-anchor": "middle" } : { x: x + 20, y: y + 17 },
      title,
    ),
  );
}

/** @type {(curve: import("./layout.js").Point[], status: string) => Element} */
function drawArrow([start, control, end], status) {
  const angle = (Math.atan2(end[1] - control[1], end[0] - control[0]) * 180) / Math.PI;
  return svg(
    "g",
    { class: "transition", "data-status": status },
    svg("path", { d: `M${start}Q${control} ${end}` }),
    svg("path", {
      class: "head",
      d: "M0 0L-9 -4V4Z",
      transform: `translate(${end}) rotate(${angle})`,
    }),
  );
}

/** @param {Box[]} boxes */
function frame(boxes) {
  const left = Math.min(...boxes.map((box) => box.x)) - 12;
  const top = Math.min(...boxes.map((box) => box.y)) - 12;
  const width = Math.max(...boxes.map((box) => box.x + box.width)) - left + 12;
  const height = Math.max(...boxes.map((box) => box.y + box.height)) - top + 12;
  return { width, height, viewBox: `${left} ${top} ${width} ${height}` };
}
