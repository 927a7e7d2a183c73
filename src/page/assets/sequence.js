// A test as a sequence diagram.

import { page } from "./data.js";
import { CHARACTER, cut, html, svg, wrapped } from "./dom.js";

const LONGEST_LABEL = 72;
const MOST_LINES = 8;
const [ROW, TEXT_LINE] = [26, 15];
const CALLER = "caller";

/** @typedef {{step: number, actor: string, text: string, kind: string}} Arrow */

/** @type {(test: import("./data.js").Test, place: number) => Arrow[]} */
function arrowsOf(test, place) {
  const [step, wrong] = [page.steps[test.steps[place]], test.outcome?.wrong];
  const racing = (test.race?.clients ?? []).flatMap((count, client) =>
    Array.from({ length: count }, () => `client ${client + 1}`),
  );
  const client = racing[place - (test.race?.start ?? 0)];
  const caller = step.from ?? client ?? CALLER;
  /** @type {Arrow[]} */
  const arrows = [];
  /** @type {(text: string, kind: string, actor?: string) => void} */
  const add = (text, kind, actor = caller) => arrows.push({ step: place, actor, text, kind });
  add(`${place + 1}. ${client ? `at once, as ${client}: ` : ""}${step.call}`, "call");
  if (wrong?.step === place) {
    wrong.details.expected.forEach((own) => add(`expected: ${own}`, "expected"));
    add(`seen: ${wrong.details.seen}`, "answer wrong");
    return arrows;
  }
  step.sends.forEach((sent) => add(sent.message, "message", sent.to ?? caller));
  if (step.returns !== null) add(`returns ${step.returns}`, "answer");
  const reasons = step.reasons.length > 0 ? ` with ${step.reasons.join(" or ")}` : "";
  if (step.refused) add(`refused${reasons}`, "answer refusal");
  if (step.others) add("or another answer that the spec allows", "answer");
  return arrows;
}

/**
 * The steps from the first up to, but without, the end.
 * @type {(test: import("./data.js").Test, first: number, end: number) => HTMLElement}
 */
export function sequenceDiagram(test, first, end) {
  const arrows = test.steps.slice(first, end).flatMap((_, place) => arrowsOf(test, first + place));
  const actors = [...new Set(arrows.map((arrow) => arrow.actor))];
  const spacing = Math.max(...actors.map((name) => cut(name, 24).length)) * CHARACTER + 40;
  const longest = arrows.reduce((most, arrow) => Math.max(most, arrow.text.length), 20);
  /** @param {string} actor */
  const lifeline = (actor) => (actors.indexOf(actor) + 0.5) * spacing;
  const nearest = (actors.length - 0.5) * spacing;
  const system = nearest + Math.min(longest, LONGEST_LABEL) * CHARACTER + 40;

  let y = 40;
  const drawn = arrows.map((arrow) => {
    const isCall = arrow.kind === "call";
    const lines = wrapped(arrow.text, LONGEST_LABEL, MOST_LINES);
    y += (isCall ? ROW + 8 : ROW) + (lines.length - 1) * TEXT_LINE;
    const [from, to] = isCall ? [lifeline(arrow.actor), system] : [system, lifeline(arrow.actor)];
    const back = isCall ? -8 : 8;
    const { conditions, line } = page.steps[test.steps[arrow.step]];
    const label = {
      x: isCall ? nearest + 12 : system - 12,
      "text-anchor": isCall ? "start" : "end",
    };
    return svg(
      "g",
      { class: `arrow ${arrow.kind}` },
      svg("title", {}, [arrow.text, ...(isCall ? conditions : [line])].join("\n")),
      // What was only expected has no arrow, since it was never sent.
      arrow.kind !== "expected" && [
        svg("line", { x1: from, x2: to, y1: y, y2: y }),
        svg("path", { d: `M${to + back} ${y - 4}L${to} ${y}L${to + back} ${y + 4}` }),
      ],
      lines.map((text, place) =>
        svg("text", { ...label, y: y - 6 - (lines.length - 1 - place) * TEXT_LINE }, text),
      ),
    );
  });
  /** @type {(name: string, x: number) => Element} */
  const head = (name, x) => {
    const width = cut(name, 24).length * CHARACTER + 20;
    return svg(
      "g",
      { class: "lifeline" },
      svg("line", { x1: x, x2: x, y1: 30, y2: y + 16 }),
      svg("rect", { x: x - width / 2, y: 4, width, height: 26, rx: 5 }),
      svg("text", { x, y: 21, "text-anchor": "middle" }, cut(name, 24)),
    );
  };
  const width = system + (cut(page.system, 24).length * CHARACTER) / 2 + 16;
  const diagram = svg(
    "svg",
    { width, height: y + 20, class: "sequence", role: "img", "aria-label": "sequence diagram" },
    actors.map((actor) => head(actor, lifeline(actor))),
    head(page.system, system),
    drawn,
  );
  return html("div", { class: "drawing" }, diagram);
}
