// Builds elements. Strings become text nodes and attribute values, and never markup.

import { coverage, markKeys, testsByMark } from "./data.js";
import { address, currentQuery, remember } from "./navigation.js";

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

const PAGE_SIZE = 100;
/** The width of a character in a drawing. */
export const CHARACTER = 7.3;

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

/**
 * Breaks a text into at most so many lines, at spaces where it can.
 * @type {(text: string, width: number, most: number) => string[]}
 */
export function wrapped(text, width, most) {
  const lines = [];
  while (text.length > width && lines.length < most - 1) {
    const space = text.lastIndexOf(" ", width);
    const end = space > width / 3 ? space : width;
    lines.push(text.slice(0, end));
    text = text.slice(end).replace(/^ /, "");
  }
  return [...lines, cut(text, width)];
}

/** @param {string} text What stands between backticks is code. */
export const prose = (text) =>
  text.split("`").map((part, place) => (place % 2 ? html("code", {}, part) : part));

/** @type {(status: string, text?: string) => HTMLElement} */
export const badge = (status, text = status) =>
  html("span", { class: "badge", "data-status": status }, text);

/** @param {string} name */
export const testLink = (name) =>
  html("a", { href: address("tests", { test: name }), class: "name" }, name);

/** @param {number[]} marks */
export const markAddress = (marks) =>
  address("tests", { mark: marks.map((mark) => markKeys[mark]) });

/** @param {number} mark */
export function markLink(mark) {
  const count = testsByMark[mark].length;
  return count
    ? html("a", { href: markAddress([mark]), class: "count" }, counted(count, "test"))
    : "no test";
}

/** @param {string} place As in `wallet.spec:12`. It is plain text if the page lacks the file. */
export function lineLink(place) {
  const colon = place.lastIndexOf(":");
  const [file, line] = [place.slice(0, colon), place.slice(colon + 1)];
  const href = coverage.files.some((own) => own.name === file)
    ? address("spec", { file, line })
    : null;
  return html(href ? "a" : "span", { href, class: "place" }, place);
}

/** @param {import("./data.js").Place | null} at */
export const placeLink = (at) => at && lineLink(`${coverage.files[at.file].name}:${at.start[0]}`);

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
 * @param {string} name What the address calls the number of the page.
 * @param {Item[]} items
 * @param {(items: Item[]) => HTMLElement} render
 * @param {number} shownFirst Unless the address has a page, that of this item is shown.
 */
export function paged(name, items, render, shownFirst = 0) {
  const [box, pages] = [html("div"), Math.ceil(items.length / PAGE_SIZE)];
  /** @param {number} number */
  const show = (number) => {
    const [start, end] = [(number - 1) * PAGE_SIZE, Math.min(number * PAGE_SIZE, items.length)];
    /** @type {(text: string, to: number) => HTMLElement} */
    const button = (text, to) => {
      const own = html("button", { disabled: to < 1 || to > pages ? "" : null }, text);
      own.onclick = () => {
        remember({ [name]: to });
        show(to);
        const usable = [...box.querySelectorAll("button")].filter((other) => !other.disabled);
        (usable.find((other) => other.textContent === text) ?? usable[0]).focus();
      };
      return own;
    };
    const range = `${grouped(start + 1)}–${grouped(end)} of ${grouped(items.length)}`;
    const pager = html(
      "p",
      { class: "pager" },
      button("Previous", number - 1),
      range,
      button("Next", number + 1),
    );
    box.replaceChildren(...(pages > 1 ? [pager] : []), render(items.slice(start, end)));
  };
  const wanted = parseInt(currentQuery().get(name) ?? "") || Math.floor(shownFirst / PAGE_SIZE) + 1;
  show(Math.max(1, Math.min(wanted, pages)));
  return box;
}

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const section = (title, ...children) =>
  html("section", {}, html("h2", {}, title), ...children);
