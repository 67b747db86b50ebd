// The groups of a folder's runs, ranked by one value from each run.
import { ask, changed, shortened } from "./api.js";
import { headings, markSorted, menu } from "./controls.js";
import { make, messageOf } from "./dom.js";
import { rowFilter } from "./labels.js";
import { commandLine, UNFINISHED_TOO, withControls } from "./notes.js";
import { patch } from "./patch.js";

/**
 * @param {HTMLSelectElement} select
 * @param {string[][]} pairs Each is a value and its text.
 * @param {string} now Without one, the first is chosen.
 */
function offer(select, pairs, now) {
  patch(select, ...pairs.map(([value, text]) => make("option", { value, "data-key": value }, text)));
  const chosen = now || (pairs[0]?.[0] ?? "");
  if (select.value !== chosen) select.value = chosen;
  return select;
}

/** @param {import("./api.js").Host} host */
export function rankingPane(host) {
  const column = make("select", { "aria-label": "Rank by" });
  const how = make("select", { "aria-label": "Value of a run" });
  const better = make("select", { "aria-label": "Better" });
  const unfinished = make("input", { type: "checkbox", "aria-label": UNFINISHED_TOO });
  const downloads = [".csv", ".tsv"].map((form) => make("a", { "data-form": form, download: "" }, form));
  const head = make("tr");
  const body = make("tbody");
  const table = make("table", { class: "ranking" }, make("thead", {}, head), body);
  const status = make("p", { class: "hint", id: "unranked" });
  const command = commandLine("Command line of the groups");
  /** @type {import("./api.js").Runs} */
  let runs;
  /** @type {string[]} */
  let notes = [];
  const notesMenu = menu("Notes", () => notes.map((note) => make("p", { class: "hint" }, withControls(note))));
  const filter = rowFilter(host);

  /**
   * @param {string} name
   * @param {string} formula
   */
  function choose(name, formula) {
    const formulas = runs.values.map((value) => (value.column === name ? formula : value.chosen)).filter(Boolean);
    host.change({ "per-run": formulas, rank: runs.rank, "rank-sort": null, "runs-sort": null });
  }

  /** @param {import("./api.js").Runs["values"][0]} value */
  function chooserOf({ column: name, choices, chosen }) {
    const select = offer(make("select", { "aria-label": `Value of ${name}` }), choices, chosen);
    select.addEventListener("change", () => choose(name, select.value));
    return make("label", { class: "pair" }, name, select);
  }

  function formulaField() {
    const input = make("input", { type: "text", "aria-label": "Per run", placeholder: "gap=last(val)-last(train)" });
    input.addEventListener("change", () => {
      const name = input.value.split("=")[0].trim();
      const others = runs.values.filter((value) => value.column !== name).map((value) => value.chosen);
      host.change({ "per-run": [input.value.trim(), ...others].filter(Boolean), rank: null, better: null, "rank-sort": null });
    });
    return make("label", { class: "pair" }, "Or a formula", input);
  }

  /** @param {import("./api.js").Runs} listed */
  function showChoices(listed) {
    runs = listed;
    offer(column, runs.values.map((value) => [value.column, value.column]), runs.rank);
    const ranked = runs.values.find((value) => value.column === runs.rank);
    offer(how, ranked?.choices ?? [], ranked?.chosen ?? "");
    offer(better, [...(runs.better ? [] : [["", "which is better?"]]), ["min", "lower is better"], ["max", "higher is better"]], runs.better);
    unfinished.checked = runs.noneFinished || host.options().has("unfinished");
    unfinished.disabled = runs.noneFinished;
  }

  /** @param {import("./api.js").Ranking} ranking */
  function drawTable({ fields, cells, best }) {
    const titles = headings(host, "rank-sort", fields);
    titles.forEach((title, c) => title.querySelector("button")?.replaceChildren(fields[c].label));
    patch(head, ...titles);
    markSorted(head, host.options().get("rank-sort"));
    const cellsOf = (/** @type {string[]} */ row) => row.map((cell, c) => make("td", fields[c].text ? { class: "text" } : {}, cell));
    patch(body, ...cells.map((row, r) => make("tr", best.includes(r) ? { class: "best" } : {}, ...cellsOf(row))));
  }

  /**
   * Returns whether it is settled which rows count.
   * @param {URLSearchParams} asked
   */
  async function draw(asked) {
    const ranking = await ask("ranking", asked).catch(messageOf);
    const linked = await shortened(asked);
    const hasFailed = typeof ranking === "string";
    const areRowsChosen = await filter.draw(asked, hasFailed);
    if (asked !== host.options()) return false;
    patch(status, hasFailed ? filter.inItsWords(ranking) : "");
    table.hidden = hasFailed;
    notes = hasFailed ? [] : ranking.notes;
    notesMenu.hidden = notes.length === 0;
    command.show(hasFailed ? undefined : ranking.command);
    for (const link of downloads) {
      link.hidden = hasFailed;
      link.href = `download?${changed(linked, { form: link.dataset.form ?? "", of: "ranking" })}`;
    }
    if (!hasFailed) drawTable(ranking);
    return areRowsChosen;
  }

  column.addEventListener("change", () => host.change({ rank: column.value, better: null, "rank-sort": null }));
  how.addEventListener("change", () => choose(runs.rank, how.value));
  better.addEventListener("change", () => host.change({ better: better.value, "rank-sort": null }));
  unfinished.addEventListener("change", () => host.change({ unfinished: unfinished.checked ? "" : null, "rank-sort": null }));
  const bar = make(
    "div",
    { class: "bar" },
    make("span", {}, make("label", {}, "Rank by ", column), how, better),
    filter.choosers,
    menu("Values", () => [make("p", { class: "hint" }, "Each column's value for a run"), ...runs.values.map(chooserOf), formulaField()]),
    make("label", {}, unfinished, " ", UNFINISHED_TOO),
    notesMenu,
    make("span", { id: "ranking-downloads" }, ...downloads),
  );
  const scroller = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Groups" }, table, status);
  return { bar, element: make("div", { class: "listing" }, scroller), command: command.element, filter: filter.field, showChoices, draw };
}
