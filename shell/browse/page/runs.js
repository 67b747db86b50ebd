// A folder's runs, and below them the plot of those that are chosen.
import { ask, changed, quoted } from "./api.js";
import { checkboxes, headings, markSorted, menu, remembersScroll } from "./controls.js";
import { button, make, messageOf } from "./dom.js";
import { commandLine } from "./notes.js";
import { arrange, patch } from "./patch.js";
import { plotBody } from "./plot.js";

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function runsBody(host) {
  const head = make("tr");
  const body = make("tbody");
  const table = make("table", { class: "runs" }, make("thead", {}, head), body);
  const scroller = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Runs" }, table);
  const restoreScroll = remembersScroll(host, scroller, "runs");
  const all = make("input", { type: "checkbox", "aria-label": "All runs" });
  const count = make("span", { class: "hint", id: "count" });
  const tables = make("select", { "aria-label": "Table" });
  const grouping = make("span", { id: "groups" });
  const command = commandLine("Command line of the runs");
  const problem = make("p", { class: "hint", role: "status" });
  const plot = plotBody(host);
  /** @type {import("./api.js").Runs} */
  let runs;
  let drawnFields = "";

  const groupMenu = menu("Group by", () => [
    make("p", { class: "hint" }, `The runs of a group are averaged. With ${runs.keys[0]}, each has its own line.`),
    ...checkboxes(runs.keys, runs.groups, (keys) => host.change({ group: keys.length === 0 ? "" : keys })),
  ]);

  // The address names the few that were ticked after none, or unticked after all.
  /** @param {HTMLInputElement} box */
  function tick(box) {
    const option = host.options().has("pick") ? "pick" : "drop";
    const others = host.options().getAll(option).filter((run) => run !== box.value);
    host.change({ [option]: box.checked === (option === "pick") ? [...others, box.value] : others });
  }

  /** @param {string} run */
  function openRun(run) {
    const path = [host.options().get("path"), run, runs.table].filter(Boolean).join("/");
    host.open(new URLSearchParams({ path, view: "plot" }));
  }

  /** @param {string[]} cells */
  function makeRow([run, ...cells]) {
    const box = make("input", { type: "checkbox", value: run, "aria-label": run });
    const name = make("td", { class: "text" }, button(run, () => openRun(run), { class: "link" }));
    const rest = cells.map((_, c) => make("td", runs.fields[c + 1].text ? { class: "text" } : {}));
    return make("tr", { "data-run": run }, make("th", {}, box), name, ...rest);
  }

  // Rows that are still there stay, and so keep their focus.
  function drawRows() {
    if (drawnFields !== JSON.stringify(runs.fields)) {
      drawnFields = JSON.stringify(runs.fields);
      head.replaceChildren(make("th", {}, all), ...headings(host, "runs-sort", runs.fields));
      body.replaceChildren();
    }
    markSorted(head, host.options().get("runs-sort"));
    const known = new Map([...body.rows].map((row) => [row.dataset.run, row]));
    const rows = runs.cells.map((cells, r) => {
      const row = known.get(cells[0]) ?? makeRow(cells);
      row.dataset.state = cells[2];
      /** @type {HTMLInputElement} */ (row.querySelector("input")).checked = runs.chosen[r];
      cells.forEach((cell, c) => c > 0 && row.cells[c + 1].textContent !== cell && (row.cells[c + 1].textContent = cell));
      return row;
    });
    arrange(body, rows);
    restoreScroll();
  }

  function drawBar() {
    const chosen = runs.chosen.filter(Boolean).length;
    all.checked = chosen === runs.chosen.length;
    all.indeterminate = chosen !== 0 && !all.checked;
    const cut = runs.allFields > runs.fields.length ? `, ${runs.fields.length} of ${runs.allFields} columns` : "";
    patch(count, `${chosen.toLocaleString("en")} of ${runs.total.toLocaleString("en")} runs${cut}`);
    patch(grouping, runs.groups.join(", ") || "nothing: all are averaged");
    const names = [...new Set([...runs.tables, runs.table])];
    patch(tables, ...names.map((value) => make("option", { value }, value || "/")));
    tables.value = runs.table;
  }

  async function draw() {
    const asked = host.options();
    runs = await ask("runs", asked);
    if (asked !== host.options()) return runs;
    drawRows();
    drawBar();
    command.show(runs.command);
    const drawn = await plot.draw().catch((error) => ({ failed: true, reason: messageOf(error), warnings: [] }));
    patch(problem, "reason" in drawn ? drawn.reason : "");
    plot.element.classList.toggle("stale", "reason" in drawn);
    return { ...drawn, example: runs.example, warnings: [...runs.warnings, ...(drawn.warnings ?? [])] };
  }

  all.addEventListener("change", () => host.change({ pick: all.checked ? null : "", drop: null }));
  body.addEventListener("change", (event) => tick(/** @type {HTMLInputElement} */ (event.target)));
  tables.addEventListener("change", () => host.change({ table: tables.value, columns: null, x: null, "x-range": null }));
  const openRows = (/** @type {import("./api.js").Changes} */ how) => () =>
    runs.globs.length !== 0 && host.open(changed(new URLSearchParams(), { path: runs.globs, with: runs.with.map(quoted), ...how }));
  const others = make("span", {}, button("Rows", openRows({ view: "table" })), button("Summary", openRows({ view: "summary", by: "source" })));
  const bar = make("div", { class: "bar" }, make("label", {}, "Table ", tables), make("span", {}, groupMenu, grouping), count, others);
  const upper = make("div", { class: "upper" }, scroller, command.element);
  return { element: make("div", { class: "body" }, upper, bar, problem, plot.element), draw };
}
