// A table of any length, or its summary statistics.
// Only the rows that are seen are fetched and drawn.
import { ask, quoted } from "./api.js";
import { checkboxes, chooser, headings, markSorted, menu, remembersScroll, runFields, textField } from "./controls.js";
import { button, make } from "./dom.js";
import { patch } from "./patch.js";

const ROW_HEIGHT = 24;
// Browsers cannot scroll through more than some millions of pixels, so a longer table moves faster than its bar.
const TALLEST = 4e6;

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function tableBody(host) {
  const head = make("tr");
  const body = make("tbody");
  const table = make("table", { class: "grid-of-rows" }, make("thead", {}, head), body);
  const length = make("div", {}, table);
  const scroller = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Rows" }, length);
  const status = make("span", { class: "hint", id: "count" });
  const restoreScroll = remembersScroll(host, scroller, "table", ["scrollLeft"]);
  const memory = host.memory;
  memory.first ??= 0;
  /** @type {string[]} */
  let columns = [];
  /** @type {string[]} The names in the option `columns`. */
  let named = [];
  /** @type {string[]} Those in `hide`. */
  let hidden = [];
  let wheeled = 0;
  let total = 0;
  let placed = 0;
  let heading = "";

  const visible = () => Math.max(1, Math.floor(scroller.clientHeight / ROW_HEIGHT) - 1);
  const last = () => Math.max(0, total - visible());
  const travel = () => scroller.scrollHeight - scroller.clientHeight;

  /** @param {number} row */
  function moveTo(row) {
    memory.first = Math.max(0, Math.min(row, last()));
    host.refresh();
  }

  function onScroll() {
    if (scroller.scrollTop === placed || travel() === 0) return;
    placed = scroller.scrollTop;
    moveTo(Math.round((placed / travel()) * last()));
  }

  /** @param {import("./api.js").Field[]} fields */
  function drawHead(fields) {
    if (heading !== JSON.stringify(fields)) {
      heading = JSON.stringify(fields);
      patch(head, make("th", { "aria-label": "Row" }), ...headings(host, "sort", fields));
    }
    markSorted(head, host.options().get("sort"));
  }

  /** @param {() => void} close */
  function columnChoices(close) {
    const isNamed = (/** @type {string} */ name) => named.some((one) => `${name}/`.startsWith(`${one}/`));
    const isShown = (/** @type {string} */ name) => (named.length === 0 ? !hidden.includes(name) : isNamed(name));
    // The address names the fewer.
    const choose = (/** @type {string[]} */ names) => {
      const shown = new Set(names);
      const others = columns.filter((name) => !shown.has(name));
      const listOf = (/** @type {string[]} */ some) => some.map(quoted).join(",") || null;
      if (names.length === 0) return;
      host.change(others.length <= names.length ? { columns: null, hide: listOf(others) } : { columns: listOf(names), hide: null });
    };
    const showAll = () => {
      close();
      host.change({ columns: null, hide: null });
    };
    return [make("span", {}, button("All", showAll)), ...checkboxes(columns, columns.filter(isShown), choose)];
  }

  const by = chooser(host, { label: "Group by", option: "by", usual: "nothing", also: { sort: null }, isList: true });
  const help = "Such as mean,sem,mcse,median,p95";
  const statistics = [by.element, textField(host, { label: "Statistics", option: "stat", placeholder: "usual", help })];
  const ofSummary = host.options().get("view") === "summary" ? statistics : [];
  const controls = make("div", { class: "bar" }, menu("Columns", columnChoices), ...ofSummary, ...runFields(host), status);

  async function draw() {
    const asked = memory.first;
    const atEnd = total > 0 && memory.first > 0 && memory.first >= last();
    const rows = await ask("rows", host.options(), { first: String(memory.first), count: String(visible()) });
    onScroll(); // its event may not have come yet
    total = rows.total;
    columns = rows.columns;
    named = rows.asked;
    hidden = rows.hidden;
    by.offer(rows.names);
    if (memory.first === asked && (memory.first > last() || (atEnd && memory.first < last()))) moveTo(last());
    drawHead(rows.fields);
    patch(
      body,
      ...rows.cells.map((cells, i) => {
        const made = cells.map((cell, c) => {
          const { name, text } = rows.fields[c];
          return make("td", { "data-key": name, ...(text && { class: "text", title: cell }) }, cell);
        });
        return make("tr", { "data-key": String(rows.first + i) }, make("th", { scope: "row" }, String(rows.first + i)), ...made);
      }),
    );
    length.style.height = `${scroller.clientHeight + Math.min(last() * ROW_HEIGHT, TALLEST)}px`;
    if (memory.first === asked) {
      scroller.scrollTop = last() === 0 ? 0 : (memory.first / last()) * travel();
      placed = scroller.scrollTop;
    }
    const cut = rows.allFields > rows.fields.length ? `, the first ${rows.fields.length} of ${rows.allFields} columns` : "";
    patch(status, `${total.toLocaleString("en")} ${total === 1 ? "row" : "rows"}${cut}`);
    restoreScroll();
    return rows;
  }

  // By rows, since in a long table a pixel of the bar is many of them.
  /** @param {WheelEvent} event */
  function onWheel(event) {
    if (event.ctrlKey || event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) return;
    event.preventDefault();
    wheeled += event.deltaY * [1 / ROW_HEIGHT, 1, visible()][event.deltaMode];
    const rows = Math.max(-visible(), Math.min(Math.trunc(wheeled), visible()));
    wheeled %= 1;
    if (rows !== 0) moveTo(memory.first + rows);
  }

  scroller.addEventListener("scroll", onScroll);
  scroller.addEventListener("wheel", onWheel, { passive: false });
  new ResizeObserver(() => total !== 0 && scroller.isConnected && host.refresh()).observe(scroller);
  scroller.addEventListener("keydown", (event) => {
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: visible(), PageUp: -visible(), End: total, Home: -total };
    if (!(event.key in steps)) return;
    event.preventDefault();
    moveTo(memory.first + steps[event.key]);
  });
  return { element: make("div", { class: "body" }, controls, scroller), draw };
}
