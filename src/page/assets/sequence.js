// A test as a sequence diagram.

import { page } from "./data.js";
import { cut, svg } from "./dom.js";

export const CHARACTER = 7.3;
const LONGEST_LABEL = 72;
const ROW = 26;
const CALLER = "caller";

/** @param {import("./data.js").Test} test */
export function sequenceDiagram(test) {
  const steps = test.steps.map((number) => page.steps[number]);
  const wrong = test.outcome?.wrong;
  const racing = (test.race?.clients ?? []).flatMap((count, client) =>
    Array.from({ length: count }, () => `client ${client + 1}`),
  );
  /** @type {{step: number, actor: string, text: string, kind: string}[]} */
  const arrows = [];
  steps.forEach((step, place) => {
    const client = racing[place - (test.race?.start ?? 0)];
    const caller = step.from ?? client ?? CALLER;
    /** @type {(text: string, kind: string, actor?: string) => void} */
    const add = (text, kind, actor = caller) => arrows.push({ step: place, actor, text, kind });
    add(`${place + 1}. ${client ? `at once, as ${client}: ` : ""}${step.call}`, "call");
    step.sends.forEach((sent) => add(sent.message, "message", sent.to ?? caller));
    if (step.returns !== null) add(`returns ${step.returns}`, "answer");
    const reasons = step.reasons.length > 0 ? ` with ${step.reasons.join(" or ")}` : "";
    if (step.refused) add(`refused${reasons}`, "answer refusal");
    if (step.others) add("or another answer that the spec allows", "answer");
    if (wrong?.step === place) add(`seen: ${wrong.seen}`, "answer wrong");
  });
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
    y += isCall ? ROW + 8 : ROW;
    const [from, to] = isCall ? [lifeline(arrow.actor), system] : [system, lifeline(arrow.actor)];
    const back = isCall ? -8 : 8;
    const { conditions, line } = steps[arrow.step];
    const isUnreached = wrong && arrow.step > wrong.step;
    return svg(
      "g",
      { class: `arrow ${arrow.kind}${isUnreached ? " unsent" : ""}` },
      svg("title", {}, [arrow.text, ...(isCall ? conditions : [line])].join("\n")),
      svg("line", { x1: from, x2: to, y1: y, y2: y }),
      svg("path", { d: `M${to + back} ${y - 4}L${to} ${y}L${to + back} ${y + 4}` }),
      svg(
        "text",
        {
          x: isCall ? nearest + 12 : system - 12,
          y: y - 6,
          "text-anchor": isCall ? "start" : "end",
        },
        cut(arrow.text, LONGEST_LABEL),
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
  return svg(
    "svg",
    { width, height: y + 20, class: "sequence", role: "img", "aria-label": "sequence diagram" },
    actors.map((actor) => head(actor, lifeline(actor))),
    head(page.system, system),
    drawn,
  );
}
