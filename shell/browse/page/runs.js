// A folder's runs: those that went wrong, the groups ranked, the plot of those that are chosen, and a row for each run.
import { ask, changed, quoted } from "./api.js";
import { checkboxes, headings, markSorted, menu, remembersScroll } from "./controls.js";
import { button, make, messageOf } from "./dom.js";
import { commandLine } from "./notes.js";
import { arrange, patch } from "./patch.js";
import { plotBody } from "./plot.js";
import { problemList } from "./problems.js";
import { rankingPane } from "./ranking.js";

// The options that say which rows a run has, and so go along into another view.
const OF_ROWS = ["burn-in", "runs", "index", "weight", "where", "calc", "total", "restarts", "grid"];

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
  const ranking = rankingPane(host);
  const problems = problemList(openRun);
  /** @type {import("./api.js").Runs} */
  let runs;
  let drawnFields = "";

  const groupMenu = menu("Group by", () => [
    make("p", { class: "hint" }, `The runs of a group are averaged. With ${runs.keys[0]}, each has its own line.`),
    ...checkboxes(runs.keys, runs.groups, (keys) => host.change({ group: keys.length === 0 ? "" : keys })),
  ]);

  // The address names the few that were ticked after none, or unticked after all.
  /**
   * @param {string[]} names
   * @param {boolean} checked
   */
  function tick(names, checked) {
    const option = host.options().has("pick") ? "pick" : "drop";
    const changing = new Set(names);
    const others = host.options().getAll(option).filter((run) => !changing.has(run));
    host.change({ [option]: checked === (option === "pick") ? [...others, ...names] : others });
  }

  // The runs that a filter hides stay as they are.
  function tickAll() {
    if (runs.cells.length < runs.total) tick(runs.cells.map(([run]) => run), all.checked);
    else host.change({ pick: all.checked ? null : "", drop: null });
  }

  /** @param {import("./api.js").Changes} how */
  function openView(how) {
    const kept = Object.fromEntries(OF_ROWS.map((name) => [name, host.options().getAll(name)]));
    host.open(changed(new URLSearchParams(), { ...kept, ...how }));
  }

  /**
   * @param {string} run
   * @param {string} problem
   */
  function openRun(run, problem = "") {
    const file = [host.options().get("path"), run].filter(Boolean).join("/");
    if (problem === "damaged" || runs.tableless.includes(run)) host.open(new URLSearchParams({ path: file }));
    else openView({ path: [file, runs.table].filter(Boolean).join("/"), view: "plot" });
  }

  /** @param {string[]} cells */
  function makeRow([run, ...cells]) {
    const box = make("input", { type: "checkbox", value: run, "aria-label": run });
    const name = make("td", { class: "text" }, button(run, () => openRun(run), { class: "link", title: run }));
    const rest = runs.fields.slice(1, cells.length + 1).map((field) => make("td", { class: field.text ? "text" : "", "data-name": field.name }));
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
    const wrong = new Map(runs.problems.map((problem) => [problem[0], problem]));
    const rows = runs.cells.map((cells, r) => {
      const row = known.get(cells[0]) ?? makeRow(cells);
      const [, kind = "", reason = ""] = wrong.get(cells[0]) ?? [];
      Object.assign(row.dataset, { state: runs.states[r], problem: kind });
      row.title = reason;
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
    // Which table is chosen unasked depends on how long they are, and so changes as a job goes on.
    if (asked === host.options() && !asked.has("table") && runs.tables.includes(runs.table)) host.settle({ table: runs.table });
    if (asked !== host.options()) return runs;
    drawRows();
    drawBar();
    problems.show(runs);
    ranking.showChoices(runs);
    command.show(runs.command);
    const areRowsChosen = await ranking.draw(asked);
    if (asked !== host.options()) return runs;
    const undrawn = (/** @type {unknown} */ why) => ({ failed: true, reason: messageOf(why), warnings: [] });
    const drawn = areRowsChosen ? await plot.draw().catch(undrawn) : undrawn("The plot waits for that choice.");
    patch(problem, "reason" in drawn ? drawn.reason : "");
    plot.element.classList.toggle("stale", "reason" in drawn);
    return { ...drawn, example: runs.example, warnings: [...runs.warnings, ...(drawn.warnings ?? [])] };
  }

  all.addEventListener("change", tickAll);
  body.addEventListener("change", ({ target }) => target instanceof HTMLInputElement && tick([target.value], target.checked));
  const ofOldTable = Object.fromEntries(["columns", "x", "x-range", "rank", "per-run", "better", "runs-sort", "where"].map((name) => [name, null]));
  tables.addEventListener("change", () => host.change({ table: tables.value, ...ofOldTable }));
  const openRows = (/** @type {string} */ view) => () => {
    const group = runs.by || null;
    if (runs.globs.length !== 0) openView({ path: runs.globs, with: runs.with.map(quoted), view, group, by: view === "summary" ? group : null });
  };
  const others = make("span", {}, button("Rows", openRows("table")), button("Summary", openRows("summary")));
  const commands = make("div", { hidden: "" }, ranking.command, command.element);
  const showCommands = button("Commands", () => showCommands.setAttribute("aria-pressed", String(!commands.toggleAttribute("hidden"))));
  const bar = make("div", { class: "bar" }, make("label", {}, "Table ", tables), make("span", {}, groupMenu, grouping), ranking.filter, count, others, showCommands);
  const listing = make("div", { class: "listing" }, scroller);
  const parts = [problems.element, ranking.bar, ranking.element, problem, plot.element, bar, commands, listing];
  return { element: make("div", { class: "body study" }, ...parts), draw };
}
