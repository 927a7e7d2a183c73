// Places the states of a chart, and routes its arrows around them.

/** @typedef {{x: number, y: number, width: number, height: number, isLabel?: boolean}} Box */
/** @typedef {[number, number]} Point */
/** @typedef {{width: number, height: number}} Size */

/** The height of a state's name, and of a line in a label. */
export const [HEAD, LINE] = [36, 14];
const [PADDING, TITLE] = [34, 22];
const MOST_IN_A_ROW = 5;
/** How far an arrow may bow out, with the best first. */
const BOWS = [22, 56, -22, 96, -56, 144, -96, 200, -144, 280, -200];

/**
 * The children of each state stand in rows, by how many arrows lead to them from the first.
 * @param {import("./data.js").Chart} chart
 * @param {Size[]} heads By state: the width that its own text needs, and the height of that below its name.
 * @param {Size[]} labels Those of the arrows, for which the gaps leave room.
 * @returns {Box[]}
 */
export function placeStates({ states, transitions }, heads, labels) {
  const boxes = heads.map(({ width, height }) => ({ x: 0, y: 0, width, height: HEAD + height }));
  const gapX = Math.max(110, ...labels.map((label) => label.width + 40));
  const gapY = Math.max(76, ...labels.map((label) => 2 * label.height + 44));
  /** @type {number[][]} */
  const children = states.map(() => []);
  states.forEach((state, number) => state.parent !== null && children[state.parent].push(number));
  /** @type {(state: number) => number[]} */
  const lineage = (state) => {
    const { parent } = states[state];
    return parent === null ? [state] : [...lineage(parent), state];
  };
  /** @type {Set<number>[]} The siblings that each state leads to. */
  const next = states.map(() => new Set());
  for (const { source, targets } of transitions) {
    for (const [from, to] of targets.map((target) => [lineage(source), lineage(target)])) {
      const fork = from.findIndex((state, depth) => state !== to[depth]);
      if (fork >= 0 && fork < to.length) next[from[fork]].add(to[fork]);
    }
  }
  const looping = new Set(
    transitions.filter((own) => own.targets.includes(own.source)).map((own) => own.source),
  );
  // A state is numbered before those inside it, so sizes go upwards and positions downwards.
  for (let state = states.length - 1; state >= 0; state--) {
    if (!children[state].length) continue;
    const isParallel = states[state].kind === "parallel";
    const first = children[state].find((own) => states[own].start);
    const rows = isParallel ? [children[state]] : inRows(children[state], next, first);
    const gap = isParallel ? 16 : gapX;
    const widths = rows.map((own) =>
      own.reduce((sum, child) => sum + boxes[child].width + gap, -gap),
    );
    // There is room on the right for the arrows that return to their state.
    const hasLoop = children[state].some((child) => looping.has(child));
    const room = isParallel ? 0 : hasLoop ? gapX : PADDING;
    const width = Math.max(boxes[state].width, ...widths) + 2 * PADDING + 2 * room;
    let y = TITLE + heads[state].height + (isParallel ? 12 : PADDING);
    rows.forEach((own, place) => {
      let x = (width - widths[place]) / 2;
      for (const child of own) {
        Object.assign(boxes[child], { x, y });
        x += boxes[child].width + gap;
      }
      y += Math.max(...own.map((child) => boxes[child].height)) + gapY;
    });
    Object.assign(boxes[state], { width, height: y - gapY + PADDING });
  }
  states.forEach(({ parent }, state) => {
    if (parent === null) return;
    boxes[state].x += boxes[parent].x;
    boxes[state].y += boxes[parent].y;
  });
  return boxes;
}

/** @type {(states: number[], next: Set<number>[], first?: number) => number[][]} */
function inRows(states, next, first = states[0]) {
  const [left, rows] = [new Set(states), /** @type {number[][]} */ ([])];
  let rank = [first];
  while (rank.length) {
    rank.forEach((state) => left.delete(state));
    for (let start = 0; start < rank.length; start += MOST_IN_A_ROW)
      rows.push(rank.slice(start, start + MOST_IN_A_ROW));
    rank = [...new Set(rank.flatMap((state) => [...next[state]]))].filter((state) =>
      left.has(state),
    );
    if (!rank.length) rank = [...left].slice(0, MOST_IN_A_ROW);
  }
  return rows;
}

/** @type {(box: Box, point: Point) => boolean} */
const contains = (box, [x, y]) =>
  box.x <= x && x <= box.x + box.width && box.y <= y && y <= box.y + box.height;

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** @type {(box: Box) => Point} */
const centre = (box) => [box.x + box.width / 2, box.y + box.height / 2];

/** @type {(box: Box, towards: Point) => Point} Where the way from its centre leaves the box. */
function border(box, towards) {
  const [x, y] = centre(box);
  const [dx, dy] = [towards[0] - x, towards[1] - y];
  const scale = Math.min(box.width / 2 / Math.abs(dx), box.height / 2 / Math.abs(dy));
  return [x + dx * scale, y + dy * scale];
}

/** @type {(curve: Point[], t: number) => Point} */
const along = ([a, b, c], t) => [
  (1 - t) ** 2 * a[0] + 2 * t * (1 - t) * b[0] + t ** 2 * c[0],
  (1 - t) ** 2 * a[1] + 2 * t * (1 - t) * b[1] + t ** 2 * c[1],
];

/**
 * A quadratic curve between two boxes, and its label's box, clear of the obstacles where that can be.
 * @param {Box} from
 * @param {Box} to
 * @param {Size} label
 * @param {Box[]} obstacles
 * @returns {{curve: Point[], place: Box}}
 */
export function route(from, to, label, obstacles) {
  const { width, height } = label;
  /** @type {(point: Point) => Box} */
  const labelAt = ([x, y]) => ({ x: x - width / 2, y: y - height / 2, width, height });
  if (from === to) {
    const [x, y] = [from.x + from.width, from.y + HEAD / 2];
    return {
      curve: [
        [x, y - 12],
        [x + 56, y],
        [x, y + 12],
      ],
      place: labelAt([x + 32 + width / 2, y]),
    };
  }
  const [outer, inner] = from.width > to.width ? [from, to] : [to, from];
  if (contains(outer, centre(inner))) {
    const y = inner.y + HEAD / 2 + (from === outer ? -8 : 8);
    const curve = /** @type {Point[]} */ ([
      [outer.x, y],
      [(outer.x + inner.x) / 2, y + (from === outer ? -30 : 30)],
      [inner.x, y],
    ]);
    return {
      curve: from === outer ? curve : [...curve].reverse(),
      place: labelAt(along(curve, 0.5)),
    };
  }
  const [start, end] = [border(from, centre(to)), border(to, centre(from))];
  const length = Math.hypot(end[0] - start[0], end[1] - start[1]);
  const others = obstacles.filter((box) => box !== from && box !== to);
  const options = BOWS.flatMap((bow) => {
    /** @type {Point} */
    const control = [
      (start[0] + end[0]) / 2 + ((end[1] - start[1]) / length) * bow,
      (start[1] + end[1]) / 2 - ((end[0] - start[0]) / length) * bow,
    ];
    const curve = [border(from, control), control, border(to, control)];
    const points = Array.from({ length: 15 }, (_, place) => along(curve, (place + 1) / 16));
    const crossed = others.filter((box) => points.some((point) => contains(box, point)));
    // An arrow through a state would seem to end there.
    const crossing = crossed.reduce((sum, box) => sum + (box.isLabel ? 1 : 6), 0);
    return [0.5, 0.35, 0.65, 0.2, 0.8].map((t) => {
      // The label stands on the outer side of the bow, clear of an arrow that goes back.
      const [x, y] = along(curve, t);
      const outwards = Math.sign(bow) / length;
      const own = labelAt([
        x + (end[1] - start[1]) * outwards * (width / 2 + 2),
        y - (end[0] - start[0]) * outwards * (height / 2 + 2),
      ]);
      return {
        curve,
        place: own,
        cost: crossing + 3 * obstacles.filter((box) => overlap(box, own)).length,
      };
    });
  });
  return options.reduce((best, own) => (own.cost < best.cost ? own : best));
}
