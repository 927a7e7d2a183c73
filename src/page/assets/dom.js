// Builds elements. Strings become text nodes and attribute values, and never markup.

import { coverage, page, testsByMark } from "./data.js";

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

const PAGE_SIZE = 100;

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {number} count */
export const grouped = (count) => count.toLocaleString("en-US");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(text: string, most: number) => string} */
export const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {string} text What stands between backticks is code. */
export const prose = (text) =>
  text.split("`").map((part, place) => (place % 2 ? html("code", {}, part) : part));

/** @type {(status: string, text?: string) => HTMLElement} */
export const badge = (status, text = status) =>
  html("span", { class: "badge", "data-status": status }, text);

/** @type {(view: string, query?: Record<string, string | number>) => string} */
export function address(view, query = {}) {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  return `#${view}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

/** @type {(number: number) => HTMLElement} */
export const testLink = (number) =>
  html("a", { href: address("tests", { test: number }), class: "name" }, page.tests[number].name);

/** @param {number} mark */
export function markLink(mark) {
  const count = testsByMark[mark].length;
  return count
    ? html("a", { href: address("tests", { mark }), class: "count" }, counted(count, "test"))
    : "no test";
}

/** @param {import("./data.js").Place | null} at */
export function placeLink(at) {
  if (!at) return null;
  const href = address("spec", { file: at.file, line: at.start[0] });
  return html("a", { href, class: "place" }, `${coverage.files[at.file].name}:${at.start[0]}`);
}

/** @type {(cells: (Child | Child[])[]) => HTMLElement} */
export const row = (cells) =>
  html(
    "tr",
    {},
    cells.map((cell) => html("td", {}, cell)),
  );

/** @type {(titles: string[], rows: HTMLElement[], kind?: string) => HTMLElement} */
export function table(titles, rows, kind = "") {
  const head = html(
    "tr",
    {},
    titles.map((title) => html("th", {}, title)),
  );
  return html("table", { class: kind }, html("thead", {}, head), html("tbody", {}, rows));
}

/**
 * Shows a long list a page at a time, which keeps it quick.
 * @template Item
 * @param {Item[]} items
 * @param {(items: Item[]) => HTMLElement} render
 * @param {number} shownFirst The place of an item that the first page shown has.
 */
export function paged(items, render, shownFirst = 0) {
  const box = html("div");
  /** @param {number} start */
  const show = (start) => {
    const end = Math.min(start + PAGE_SIZE, items.length);
    /** @type {(text: string, to: number) => HTMLElement} */
    const button = (text, to) => {
      const own = html("button", { disabled: to < 0 || to >= items.length ? "" : null }, text);
      own.onclick = () => show(to);
      return own;
    };
    const range = `${grouped(start + 1)}–${grouped(end)} of ${grouped(items.length)}`;
    const pager = html(
      "p",
      { class: "pager" },
      button("Previous", start - PAGE_SIZE),
      range,
      button("Next", end),
    );
    box.replaceChildren(
      ...(items.length > PAGE_SIZE ? [pager] : []),
      render(items.slice(start, end)),
    );
  };
  show(Math.floor(Math.max(shownFirst, 0) / PAGE_SIZE) * PAGE_SIZE);
  return box;
}

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const section = (title, ...children) =>
  html("section", {}, html("h2", {}, title), ...children);
