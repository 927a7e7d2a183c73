// The address after `#` holds all that a view shows, so that Back and a reload find the same place.

/** @typedef {Record<string, string | number | string[] | null>} Query A null leaves its name out. */

export const viewName = () => location.hash.slice(1).split("?")[0];

export const currentQuery = () => new URLSearchParams(location.hash.split("?").slice(1).join("?"));

/** @type {(view: string, changes?: Query, query?: URLSearchParams) => string} */
export function address(view, changes = {}, query = new URLSearchParams()) {
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    for (const own of value === null ? [] : [value].flat()) query.append(name, String(own));
  }
  return `#${view}${query.size ? "?" : ""}${query}`;
}

/** @param {Query} changes */
export const changedAddress = (changes) => address(viewName(), changes, currentQuery());

/** @param {Query} changes They are no step for Back to undo. */
export const remember = (changes) =>
  history.replaceState(history.state, "", changedAddress(changes));

export const rememberScroll = () => history.replaceState({ scroll: scrollY }, "");

/**
 * Moves the keyboard's focus there, and scrolls only if its start is out of sight.
 * @param {HTMLElement} element
 */
export function goTo(element) {
  if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  const { top } = element.getBoundingClientRect();
  const covered = document.querySelector("header")?.getBoundingClientRect().bottom ?? 0;
  if (top < Math.max(covered, 0) || top > innerHeight * 0.6) element.scrollIntoView();
}
