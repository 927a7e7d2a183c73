// What mbtgen wrote into the page, and what follows from it.

/**
 * @typedef {{file: number, start: [number, number], end: [number, number]}} Place
 * @typedef {{call: string, from: string | null, refused: boolean, reasons: string[],
 *   returns: string | null, sends: {message: string, to: string | null}[], others: number,
 *   conditions: string[], line: string}} Step
 * @typedef {{before: string | null, rows: {label: string, text: string, wrong: boolean}[],
 *   bars: {lane: number, first: number, last: number | null, lost: boolean}[]}} Timeline
 * @typedef {{call: string, expected: string[], seen: string, line: string, text: string}} WrongStep
 * @typedef {{verdict: string, steps: number, strayed: boolean, summary: string | null,
 *   details: string | null, wrong: {step: number, details: WrongStep} | null,
 *   timeline: Timeline | null}} Outcome
 * @typedef {{name: string, set: string, steps: number[], marks: number[],
 *   needs: Record<number, number>, blamed: number[],
 *   race?: {start: number, clients: number[]} | null, outcome: Outcome | null}} Test
 * @typedef {{kind: string, what: string, at: Place | null, status: string, test: number | null,
 *   why: string | null, witness: string | null, diff: [string, string] | null}} Goal
 * @typedef {{at: Place, goals: number[], marks: number[]}} Decision
 * @typedef {{name: string, kind: string, parent: number | null, start: boolean,
 *   default: string[], at: Place | null, mark: number}} State
 * @typedef {{title: string, trigger: string, guard: string | null, source: number,
 *   targets: number[], at: Place | null, mark: number, goal: number | null}} Transition
 * @typedef {{states: State[], transitions: Transition[]}} Chart
 * @typedef {{name: string, at: Place | null,
 *   stages: {name: string, states: string, left: string, unit: string}[]}} TestSet
 * @typedef {{verdict: string, summary: string, details: string, shrunk: boolean,
 *   timeline: Timeline | null, tests: string[]}} Cause
 * @typedef {{files: {name: string, text: string}[], goals: Goal[], decisions: Decision[],
 *   charts: Chart[], sets: TestSet[]}} Coverage
 */

/**
 * @type {{system: string, environment: Record<string, unknown>, assumptions: string[],
 *   undecided: {set: string, what: string, why: string}[], steps: Step[], tests: Test[],
 *   requirements: {kind: string, name: string, mark: number, onlyRefused: boolean}[],
 *   marks: {words: string, suffix: string}[],
 *   coverage: Coverage | null, run: {causes: Cause[], interrupted: boolean, walks: boolean} | null}}
 */
export const page = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** A saved suite that was run without its spec has none of this. */
export const coverage = page.coverage ?? {
  files: [],
  goals: [],
  decisions: [],
  charts: [],
  sets: [],
};

/** What the page calls one of its tests. */
export const TEST = page.run?.walks ? "walk" : "test";

/** The worst comes first. */
export const STATUSES = ["missed", "unreached", "infeasible", "covered"];
export const VERDICTS = ["fail", "inconclusive", "not run", "known", "pass"];

/** @type {number[][]} The tests that have each mark. */
export const testsByMark = page.marks.map(() => []);
page.tests.forEach((test, number) => test.marks.forEach((mark) => testsByMark[mark].push(number)));

/** Links name tests and marks, since their numbers change with the suite. */
export const testNumbers = new Map(page.tests.map((test, number) => [test.name, number]));
export const markKeys = page.marks.map((mark) => mark.words + mark.suffix);

/** @type {(marks: number[]) => number[]} The tests that have any of the marks. */
export const testsWith = (marks) =>
  [...new Set(marks.flatMap((mark) => testsByMark[mark]))].sort((a, b) => a - b);

/** @param {string} name That of a test. */
export const causeOf = (name) => page.run?.causes.find((cause) => cause.tests.includes(name));

/** @param {Test} test How many of its planned steps the system was sent. */
export function stepsSent({ outcome, steps }) {
  if (!outcome) return 0;
  if (outcome.verdict === "pass") return steps.length;
  return Math.min(outcome.steps, outcome.wrong ? outcome.wrong.step + 1 : steps.length);
}

/** @param {Test} test */
export const verdictOf = (test) => test.outcome?.verdict ?? "not run";

/** @param {Goal} goal */
export const statusOf = (goal) => (goal.status === "left out" ? "missed" : goal.status);

/** @param {string[]} statuses */
export const worst = (statuses) => STATUSES.find((own) => statuses.includes(own)) ?? "unreached";
