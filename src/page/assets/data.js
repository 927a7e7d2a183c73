// What mbtgen wrote into the page, and what follows from it.

/**
 * @typedef {{file: number, start: [number, number], end: [number, number]}} Place
 * @typedef {{call: string, from: string | null, refused: boolean, reasons: string[],
 *   returns: string | null, sends: {message: string, to: string | null}[], others: number,
 *   conditions: string[], line: string}} Step
 * @typedef {{before: string | null, rows: {label: string, text: string, wrong: boolean}[],
 *   bars: {lane: number, first: number, last: number | null, lost: boolean}[]}} Timeline
 * @typedef {{verdict: string, steps: number, strayed: boolean, summary: string | null,
 *   details: string | null, wrong: {step: number, seen: string} | null,
 *   timeline: Timeline | null}} Outcome
 * @typedef {{name: string, set: string, steps: number[], marks: number[],
 *   race?: {start: number, clients: number[]} | null, outcome: Outcome | null}} Test
 * @typedef {{kind: string, what: string, at: Place | null, status: string, test: number | null,
 *   why: string | null, witness: string | null, diff: [string, string] | null}} Goal
 * @typedef {{at: Place, goals: number[], marks: number[]}} Decision
 * @typedef {{name: string, kind: string, parent: number | null, start: boolean,
 *   at: Place | null, mark: number}} State
 * @typedef {{title: string, trigger: string, source: number, targets: number[], at: Place | null,
 *   mark: number, goal: number | null}} Transition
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
 *   requirements: {kind: string, name: string, mark: number}[], marks: string[],
 *   coverage: Coverage | null, run: {causes: Cause[], interrupted: boolean} | null}}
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

/** The worst comes first. */
export const STATUSES = ["missed", "unreached", "infeasible", "covered"];
export const VERDICTS = ["fail", "inconclusive", "not run", "known", "pass"];

/** @type {number[][]} The tests that have each mark. */
export const testsByMark = page.marks.map(() => []);
page.tests.forEach((test, number) => test.marks.forEach((mark) => testsByMark[mark].push(number)));

/** @param {Test} test */
export const verdictOf = (test) => test.outcome?.verdict ?? "not run";

/** @param {Goal} goal */
export const statusOf = (goal) => (goal.status === "left out" ? "missed" : goal.status);

/** @param {string[]} statuses */
export const worst = (statuses) => STATUSES.find((own) => statuses.includes(own)) ?? "unreached";
