// The tree of files, which goes on into archives.
import { ask, inTurn, poll } from "./api.js";
import { make, messageOf } from "./dom.js";
import { arrange, patch } from "./patch.js";

const PAGE = 1000;

/**
 * Returns a function that marks the open nodes, and opens the directories on the way to the first.
 * @param {HTMLElement} tree
 * @param {(path: string, add: boolean) => void} open
 */
export function startTree(tree, open) {
  /** @type {string[]} */
  let marked = [];
  /** @param {Element} item */
  const pathOf = (item) => item.getAttribute("data-path") ?? "";
  /** @param {Element} item */
  const isOpen = (item) => item.getAttribute("aria-expanded") === "true";

  /**
   * @param {string} path
   * @param {import("./api.js").Entry} entry
   */
  function makeItem(path, entry) {
    const row = make("div", {}, make("span", { class: "twist" }), entry.name);
    const item = make("li", { role: "treeitem", tabindex: "-1", "data-path": path, "aria-label": entry.name }, row);
    if (entry.kind === "directory") item.setAttribute("aria-expanded", "false");
    return item;
  }

  function drawMarks() {
    for (const item of tree.querySelectorAll("[data-path][role=treeitem]")) {
      item.setAttribute("aria-selected", String(marked.includes(pathOf(item))));
    }
  }

  /**
   * Items that are still there stay as they are, and so keep their focus.
   * @param {Element} list
   * @param {string} path
   */
  async function fill(list, path) {
    const count = list.getAttribute("data-count") ?? String(PAGE);
    /** @type {Element[]} */
    let items;
    try {
      const { entries, total } = await ask("list", new URLSearchParams({ path, count }));
      const known = new Map([...list.children].map((item) => [pathOf(item), item]));
      items = entries.map((entry) => {
        const below = path === "" ? entry.name : `${path}/${entry.name}`;
        return known.get(below) ?? makeItem(below, entry);
      });
      if (total > entries.length) {
        const more = known.get("") ?? make("li", { role: "treeitem", tabindex: "-1", "data-more": "" });
        patch(more, make("div", { class: "hint" }, `${total - entries.length} more…`));
        items.push(more);
      }
    } catch (error) {
      items = [list.querySelector(":scope > .error") ?? make("li", { role: "none", class: "error", "data-path": "/" })];
      patch(items[0], messageOf(error));
    }
    arrange(list, items);
    drawMarks();
    if (!tree.querySelector("[tabindex='0']")) tree.querySelector("[role=treeitem]")?.setAttribute("tabindex", "0");
  }

  /**
   * @param {Element} item
   * @param {boolean} wanted
   */
  async function expand(item, wanted) {
    if (!item.hasAttribute("aria-expanded") || isOpen(item) === wanted) return;
    item.setAttribute("aria-expanded", String(wanted));
    item.querySelector("ul")?.remove();
    if (wanted) await fill(item.appendChild(make("ul", { role: "group" })), pathOf(item));
  }

  /** @param {Element | null | undefined} item */
  function focus(item) {
    if (!(item instanceof HTMLElement)) return;
    tree.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    item.tabIndex = 0;
    item.focus();
  }

  /**
   * @param {Element} item
   * @param {boolean} add
   */
  function activate(item, add) {
    const list = /** @type {Element} */ (item.parentElement);
    if (item.hasAttribute("data-more")) {
      list.setAttribute("data-count", String(list.children.length + 4 * PAGE));
      fill(list, pathOf(list.closest("li") ?? list));
    } else {
      open(pathOf(item), add);
      if (!add) expand(item, true);
    }
  }

  /** @param {Event} event */
  const itemOf = (event) => /** @type {Element} */ (event.target).closest("[role=treeitem]");

  tree.addEventListener("click", (event) => {
    const item = itemOf(event);
    if (!item) return;
    focus(item);
    const onTwist = /** @type {Element} */ (event.target).matches("[aria-expanded] > div > .twist");
    if (onTwist) expand(item, !isOpen(item));
    else activate(item, event.shiftKey);
  });

  tree.addEventListener("keydown", (event) => {
    const item = itemOf(event);
    if (!item) return;
    const items = [...tree.querySelectorAll("[role=treeitem]")];
    /** @type {Record<string, () => unknown>} */
    const keys = {
      ArrowDown: () => focus(items[items.indexOf(item) + 1]),
      ArrowUp: () => focus(items[items.indexOf(item) - 1]),
      ArrowRight: () => (isOpen(item) ? focus(item.querySelector("[role=treeitem]")) : expand(item, true)),
      ArrowLeft: () => (isOpen(item) ? expand(item, false) : focus(item.parentElement?.closest("li"))),
      Home: () => focus(items[0]),
      End: () => focus(items.at(-1)),
      Enter: () => activate(item, event.shiftKey),
    };
    if (!(event.key in keys)) return;
    event.preventDefault();
    keys[event.key]();
  });

  const filled = fill(tree, "");
  const reveal = inTurn(async () => {
    await filled;
    const isOnTheWay = (/** @type {Element} */ item) => (marked[0] ?? "").startsWith(`${pathOf(item)}/`);
    for (let item; (item = [...tree.querySelectorAll("[aria-expanded=false]")].find(isOnTheWay)); ) await expand(item, true);
    drawMarks();
    tree.querySelector("[aria-selected=true] > div")?.scrollIntoView({ block: "nearest" });
  });
  poll("list", async () => {
    await fill(tree, "");
    for (const list of tree.querySelectorAll("ul")) await fill(list, pathOf(list.closest("li") ?? list));
    return true;
  });
  return (/** @type {string[]} */ paths) => {
    if (paths.join("\n") === marked.join("\n")) return;
    marked = paths;
    reveal();
  };
}
