// Controls that each stand for an option of the view.
import { quoted } from "./api.js";
import { button, checkbox, make } from "./dom.js";
import { patch } from "./patch.js";

/** @typedef {import("./api.js").Host} Host */

/**
 * A list to choose from. Its first choice, `usual`, leaves the option out.
 * @param {Host} host
 * @param {{label: string, option: string, usual: string, also?: import("./api.js").Changes, isList?: boolean}} what
 *     `also` is changed with it.
 * @param {string[]} choices
 */
export function chooser(host, { label, option, usual, also = {}, isList = false }, choices = []) {
  const select = make("select", { "aria-label": label });
  select.addEventListener("change", () => host.change({ ...also, [option]: select.value || null }));
  /** @param {string[]} names */
  function offer(names) {
    const now = host.options().get(option) ?? "";
    const pairs = [["", usual], ...names.map((name) => [isList ? quoted(name) : name, name])];
    if (!pairs.some(([value]) => value === now)) pairs.push([now, now]);
    patch(select, ...pairs.map(([value, text]) => make("option", { value, "data-key": value }, text)));
    if (select.value !== now) select.value = now;
  }
  offer(choices);
  return { element: make("label", {}, `${label} `, select), offer };
}

/**
 * @param {Host} host
 * @param {{label: string, option: string, placeholder: string, help: string, also?: import("./api.js").Changes}} what
 */
export function textField(host, { label, option, placeholder, help, also = {} }) {
  const input = make("input", { type: "text", class: "short", "aria-label": label, placeholder, title: help });
  input.value = host.options().getAll(option).join(",");
  input.addEventListener("change", () => host.change({ ...also, [option]: input.value.trim() || null }));
  return make("label", {}, `${label} `, input);
}

/**
 * The fields that say what a run is, and where it starts.
 * @param {Host} host
 */
export function runFields(host) {
  const roles = [
    { label: "Run columns", option: "runs", placeholder: "usual", help: "What tells runs apart, in place of run and seed" },
    { label: "Index columns", option: "index", placeholder: "usual", help: "What counts a run's rows, outermost first" },
  ];
  const help = "How many first rows of each run to drop, or auto";
  return [
    textField(host, { label: "Burn-in", option: "burn-in", placeholder: "0", help }),
    menu("Ranks", () => [
      textField(host, { label: "Total", option: "total", placeholder: "no", help: "The columns to sum over the ranks at each step" }),
    ]),
    menu("Roles", () => roles.map((field) => textField(host, field))),
  ];
}

/**
 * @param {Host} host
 * @param {string} label
 * @param {string} option
 */
export function flag(host, label, option) {
  return checkbox(label, host.options().has(option), (checked) => host.change({ [option]: checked ? "" : null }));
}

/**
 * A menu that stays within the window, and closes at Escape or a click elsewhere.
 * @param {string} title
 * @param {(close: () => void) => Promise<(Node | string)[]> | (Node | string)[]} fill
 */
export function menu(title, fill) {
  const MARGIN = 8;
  const list = make("div");
  const summary = make("summary", {}, title);
  const element = make("details", {}, summary, list);
  const close = () => void (element.open = false);
  const closeUnlessWithin = (/** @type {Event} */ event) => event.composedPath().includes(element) || close();
  element.addEventListener("toggle", async () => {
    document[element.open ? "addEventListener" : "removeEventListener"]("pointerdown", closeUnlessWithin);
    if (!element.open) return list.replaceChildren();
    list.replaceChildren(...(await fill(close)));
    const { left, top, bottom } = summary.getBoundingClientRect();
    const opensUp = top > 2 * (innerHeight - bottom);
    list.style.top = opensUp ? "auto" : `${bottom + 4}px`;
    list.style.bottom = opensUp ? `${innerHeight - top + 4}px` : "auto";
    list.style.maxHeight = `${(opensUp ? top : innerHeight - bottom) - 2 * MARGIN}px`;
    list.style.left = "0";
    list.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - list.offsetWidth - MARGIN))}px`;
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    close();
    summary.focus();
  });
  return element;
}

/**
 * A box for each name. `act` is given those that are ticked.
 * @param {string[]} names
 * @param {string[]} ticked
 * @param {(ticked: string[]) => void} act
 */
export function checkboxes(names, ticked, act) {
  const now = new Set(ticked);
  return names.map((name) =>
    checkbox(name, now.has(name), (checked) => {
      now[checked ? "add" : "delete"](name);
      act(names.filter((one) => now.has(one)));
    }),
  );
}

/**
 * Headings that sort by the option: up, then down, and then not.
 * @param {Host} host
 * @param {string} option
 * @param {import("./api.js").Field[]} fields
 */
export function headings(host, option, fields) {
  return fields.map(({ name, text, sortable }) => {
    const sort = () => {
      const now = host.options().get(option);
      host.memory.first = 0;
      host.change({ [option]: now === quoted(name) ? `-${now}` : now === `-${quoted(name)}` ? null : quoted(name) });
    };
    return make("th", { scope: "col", class: text ? "text" : "", "data-name": name, "data-key": name }, sortable ? button(name, sort) : name);
  });
}

/**
 * @param {Element} head
 * @param {string | null} sort
 */
export function markSorted(head, sort) {
  for (const cell of head.querySelectorAll("[data-name]")) {
    const name = quoted(cell.getAttribute("data-name") ?? "");
    cell.setAttribute("aria-sort", sort === name ? "ascending" : sort === `-${name}` ? "descending" : "none");
  }
}

/**
 * Keeps how far `element` is scrolled in the host's memory. Returns what puts it back, the first time that it is called.
 * @param {Host} host
 * @param {HTMLElement} element
 * @param {string} name
 * @param {("scrollTop" | "scrollLeft")[]} ways
 */
export function remembersScroll(host, element, name, ways = ["scrollTop", "scrollLeft"]) {
  let isRestored = false;
  element.addEventListener("scroll", () => {
    if (isRestored) for (const way of ways) host.memory[name + way] = element[way];
  });
  return () => {
    if (!isRestored) for (const way of ways) element[way] = host.memory[name + way] ?? 0;
    isRestored = true;
  };
}
