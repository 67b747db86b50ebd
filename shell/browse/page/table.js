// A table of any length. Only the rows that are seen are fetched and drawn.
import { ask, quoted } from "./api.js";
import { button, make } from "./dom.js";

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
  const status = make("p", { class: "hint", id: "count" });
  let first = 0;
  let total = 0;
  let placed = 0;
  let heading = "";

  const visible = () => Math.max(1, Math.floor(scroller.clientHeight / ROW_HEIGHT) - 1);
  const last = () => Math.max(0, total - visible());
  const travel = () => scroller.scrollHeight - scroller.clientHeight;

  /** @param {number} row */
  function moveTo(row) {
    first = Math.max(0, Math.min(row, last()));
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
      const cells = fields.map(({ name, text, sortable }) => {
        const sort = () => {
          const now = host.options().get("sort");
          first = 0;
          host.change({ sort: now === quoted(name) ? `-${now}` : now === `-${quoted(name)}` ? null : quoted(name) });
        };
        return make("th", { scope: "col", class: text ? "text" : "" }, sortable ? button(name, sort) : name);
      });
      head.replaceChildren(make("th", { "aria-label": "Row" }), ...cells);
    }
    const sort = host.options().get("sort");
    fields.forEach(({ name }, i) => {
      const order = sort === quoted(name) ? "ascending" : sort === `-${quoted(name)}` ? "descending" : "none";
      head.children[i + 1].setAttribute("aria-sort", order);
    });
  }

  async function draw() {
    const asked = first;
    const atEnd = first > 0 && first >= last();
    const rows = await ask("rows", host.options(), { first: String(first), count: String(visible()) });
    onScroll(); // its event may not have come yet
    total = rows.total;
    if (first === asked && (first > last() || (atEnd && first < last()))) moveTo(last());
    drawHead(rows.fields);
    body.replaceChildren(
      ...rows.cells.map((cells, i) => {
        const made = cells.map((cell, c) => make("td", rows.fields[c].text ? { class: "text", title: cell } : {}, cell));
        return make("tr", {}, make("th", { scope: "row" }, String(rows.first + i)), ...made);
      }),
    );
    length.style.height = `${scroller.clientHeight + Math.min(last() * ROW_HEIGHT, TALLEST)}px`;
    if (first === asked) {
      scroller.scrollTop = last() === 0 ? 0 : (first / last()) * travel();
      placed = scroller.scrollTop;
    }
    const cut = rows.allFields > rows.fields.length ? `, the first ${rows.fields.length} of ${rows.allFields} columns` : "";
    status.textContent = `${total.toLocaleString("en")} ${total === 1 ? "row" : "rows"}${cut}`;
  }

  scroller.addEventListener("scroll", onScroll);
  scroller.addEventListener("keydown", (event) => {
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: visible(), PageUp: -visible(), End: total, Home: -total };
    if (!(event.key in steps)) return;
    event.preventDefault();
    moveTo(first + steps[event.key]);
  });
  return { element: make("div", { class: "body" }, scroller, status), draw };
}
