// The open views, which outlast a reload, and their titles.

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} options Of the mode that is shown, as in an address.
 * @property {Record<string, {options?: string, memory: Record<string, number>}>} modes What each was left with.
 */

const KEY = `tabs of ${location.pathname}`;

/** @returns {Tab[]} */
export function savedTabs() {
  return JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
}

/** @param {Tab[]} tabs */
export function saveTabs(tabs) {
  sessionStorage.setItem(KEY, JSON.stringify(tabs));
}

/**
 * @param {URLSearchParams} options
 * @returns {Tab}
 */
export function newTab(options) {
  return { id: String(Math.random()), options: String(options), modes: {} };
}

/** @param {Tab} tab */
export function pathsOf(tab) {
  return new URLSearchParams(tab.options).getAll("path");
}

/**
 * The last two names of its path, those of its run, and any in which it differs from another tab.
 * @param {Tab} tab
 * @param {Tab[]} tabs
 */
export function titleOf(tab, tabs) {
  const namesOf = (/** @type {Tab} */ one) => (pathsOf(one)[0] ?? "").split("/");
  const names = namesOf(tab);
  const run = names.findIndex((name) => /\.[a-z]\w*$/i.test(name));
  const others = tabs.map(namesOf).filter((other) => other.length === names.length);
  const isKept = (/** @type {number} */ i) =>
    i >= names.length - 2 || i === run || i === run - 1 || others.some((other) => other[i] !== names[i]);
  const short = names.flatMap((name, i) => (isKept(i) ? [name] : i === 0 || isKept(i - 1) ? ["…"] : []));
  const more = pathsOf(tab).length - 1;
  return (short.join("/") || "/") + (more > 0 ? ` +${more}` : "");
}
