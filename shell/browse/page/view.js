// One open view: its toolbar, and keeping its body up to date.
import { aboutBody } from "./about.js";
import { ask, changed, inTurn, shortened } from "./api.js";
import { chooser } from "./controls.js";
import { button, make, messageOf } from "./dom.js";
import { downloaded, downloadLinks } from "./downloads.js";
import { follower } from "./following.js";
import { commandLine, warningList } from "./notes.js";
import { patch } from "./patch.js";
import { plotBody } from "./plot.js";
import { runsBody } from "./runs.js";
import { tableBody } from "./table.js";

/** @type {Record<string, (host: import("./api.js").Host) => import("./api.js").Body>} */
const BODIES = { runs: runsBody, table: tableBody, plot: plotBody, summary: tableBody, metadata: aboutBody, file: aboutBody };
const OF_ROWS = ["table", "plot", "summary"];
// The options that say which rows there are, and so hold in every mode.
const SHARED = ["path", "level", "where", "calc", "with", "from-path", "runs", "index", "burn-in", "weight", "total", "group"];

/** The toolbar of the view that is shown. An earlier view may still have work under way. */
let shownToolbar = make("div");

/** @param {import("./api.js").About} about */
function modesOf(about) {
  if (about.kind === "file") return ["file", ...(about.isText ? OF_ROWS : [])];
  // Side by side, the columns of many runs are no table to read.
  const isStudy = (about.runs ?? 0) > 1 && !about.isTable;
  return [...(about.runs ? ["runs"] : []), ...(isStudy ? [] : OF_ROWS), "metadata", ...(about.isFile ? ["file"] : [])];
}

/**
 * Whether it is a directory that has neither columns nor runs, as before a job has started.
 * @param {import("./api.js").About} about
 */
const isBare = (about) => about.kind === "directory" && !about.isTable && !about.runs;

/**
 * How a node is first shown.
 * @param {import("./api.js").About} about
 */
function firstView(about) {
  if (about.kind === "file") return "file";
  if (about.kind === "value") return about.shape?.length && about.type !== "string" ? "plot" : "table";
  if (about.isStat) return "plot";
  // Only near its leaves is a tree a table worth reading unasked.
  if (about.isTable) return "table";
  return (about.runs ?? 0) > 1 ? "runs" : "metadata";
}

/**
 * A saved query's members are options: text, numbers, lists of them, or true for a flag.
 * @param {Record<string, unknown> | null} query
 * @returns {import("./api.js").Changes}
 */
function changesOf(query) {
  const members = Object.entries(query ?? {}).filter(([name, value]) => name !== "path" && value !== false);
  return Object.fromEntries(members.map(([name, value]) => [name, [value].flat().map(String)]));
}

/**
 * Shows the tab in `place` until something else is put there.
 * @param {HTMLElement} place
 * @param {import("./tabs.js").Tab} tab
 * @param {(isStep: boolean) => void} onChange
 * @param {(options: URLSearchParams) => void} open
 */
export function showView(place, tab, onChange, open) {
  let options = new URLSearchParams(tab.options);
  const downloads = downloadLinks();
  const error = make("p", { class: "error", role: "alert" });
  const warnings = warningList();
  const command = commandLine("Command line");
  const toolbar = make("div", { class: "bar" });
  const holder = make("div", { class: "body" });
  const busy = make("div", { class: "busy", role: "progressbar", "aria-label": "Working", hidden: "" });
  const following = follower(() => options, () => refresh());
  shownToolbar = toolbar;
  place.replaceChildren(busy, toolbar, downloads.failure, error, warnings.element, holder, following.element, command.element);
  /** @type {import("./api.js").Body | undefined} */
  let body;
  /** @type {import("./api.js").About} */
  let about;
  let linked = options;
  const filter = make("input", { type: "text", "aria-label": "Filter", placeholder: "Filter" });
  const modes = make("span");
  const queries = make("span", { id: "queries" });
  /** @type {ReturnType<typeof chooser> | undefined} */
  let levels;
  let lastChanged = "";
  const mode = () => options.get("view") ?? "";
  const filterOption = () => (mode() === "runs" ? "runs-where" : "where");
  const left = (/** @type {string} */ view) => (tab.modes[Object.hasOwn(BODIES, view) ? view : "table"] ??= { memory: {} });

  function drawToolbar() {
    const titleOf = (/** @type {string} */ view) => view[0].toUpperCase() + view.slice(1);
    const looksOf = (/** @type {string} */ view) => ({ "data-key": view, "aria-pressed": String(view === mode()) });
    patch(modes, ...modesOf(about).map((view) => button(titleOf(view), () => switchTo(view), looksOf(view))));
    patch(queries, ...Object.keys(about.queries).map((name) => button(name, () => runQuery(name), { "data-key": name })));
    if (!levels) return;
    levels.offer(about.levels ?? []);
    levels.element.hidden = !OF_ROWS.includes(mode()) || !(about.levels?.length || options.has("level"));
  }

  /** @param {import("./api.js").Drawn} drawn */
  function annotate(drawn) {
    warnings.show(drawn.warnings ?? []);
    command.show(drawn.command);
    if (about) downloads.show(about, mode(), linked, !drawn.failed);
    if (drawn.example) filter.placeholder = `Filter${mode() === "runs" ? " the runs" : ""}, such as: ${drawn.example}`;
  }

  const refresh = inTurn(async () => {
    busy.hidden = false;
    try {
      if (!body) await begin();
      // Describing a long table costs as much as reading it, and its toolbar does not change.
      if ((await following.look()) && (about.levels?.length || !about.isTable)) await describeAgain();
      linked = await shortened(downloaded(options));
      const drawn = (await body?.draw()) ?? {};
      annotate(drawn);
      patch(error);
      await drawn.fit?.();
    } catch (problem) {
      patch(error, messageOf(problem));
      annotate({ failed: true, command: "" });
    }
    holder.classList.toggle("stale", error.textContent !== "");
    busy.hidden = true;
  });

  /**
   * @param {URLSearchParams} next
   * @param {boolean} isStep
   */
  function adopt(next, isStep) {
    options = next;
    if (toolbar !== shownToolbar) return;
    tab.options = left(mode()).options = String(options);
    onChange(isStep);
  }

  /**
   * Each change is a step for Back, but a whole walk through the rows of a heat map is one.
   * @param {import("./api.js").Changes} changes
   */
  function change(changes) {
    const names = Object.keys(changes).join();
    adopt(changed(options, changes), names !== "row" || lastChanged !== "row");
    lastChanged = names;
    return refresh();
  }

  /** @param {import("./api.js").Changes} changes */
  function settle(changes) {
    adopt(changed(options, changes), false);
    refresh();
  }

  function makeBody() {
    lastChanged = "";
    filter.value = options.getAll(filterOption()).join(" and ");
    filter.hidden = BODIES[mode()] === aboutBody;
    const host = { options: () => options, change, settle, refresh, open, memory: left(mode()).memory };
    body = (Object.hasOwn(BODIES, mode()) ? BODIES[mode()] : tableBody)(host);
    holder.replaceChildren(body.element);
    drawToolbar();
    downloads.show(about, mode(), linked, false);
  }

  /** @param {URLSearchParams} next */
  function goTo(next) {
    adopt(next, true);
    makeBody();
    refresh();
  }

  /** @param {string} view */
  function switchTo(view) {
    const shared = Object.fromEntries(SHARED.map((name) => [name, options.getAll(name)]));
    // The rows of a folder's runs remember how those were grouped.
    const isNewlyGrouped = left(view).options === undefined && mode() !== "runs" && (view === "plot" || view === "summary");
    goTo(changed(new URLSearchParams(left(view).options), { ...shared, view, ...(isNewlyGrouped && { by: options.getAll("group") }) }));
  }

  /** @param {string} name */
  function runQuery(name) {
    goTo(changed(new URLSearchParams({ view: "table" }), { ...changesOf(about.queries[name]), path: options.getAll("path") }));
  }

  // Another level has other columns, so no option of this one holds there.
  /** @param {import("./api.js").Changes} level */
  async function changeLevel(level) {
    for (const [view, one] of Object.entries(tab.modes)) if (OF_ROWS.includes(view)) Object.assign(one, { options: "", memory: {} });
    goTo(changed(new URLSearchParams(), { path: options.getAll("path"), view: mode(), ...level }));
  }

  async function describe() {
    about = await ask("node", options);
    drawToolbar();
  }

  async function begin() {
    await describe();
    adopt(options.has("view") ? options : changed(options, { view: firstView(about) }), false);
    const host = { options: () => options, change: changeLevel, settle, refresh, open, memory: {} };
    levels = chooser(host, { label: "Level", option: "level", usual: "all" });
    toolbar.replaceChildren(modes, levels.element, queries, filter, downloads.element);
    makeBody();
  }

  // A folder that had nothing to show goes on to what has come into it.
  async function describeAgain() {
    const wasEmpty = isBare(about) && mode() === "metadata" && about.meta.length === 0;
    await describe();
    if (!wasEmpty || isBare(about) || mode() !== "metadata") return;
    adopt(changed(options, { view: about.isTable ? "table" : "runs" }), false);
    makeBody();
  }

  filter.addEventListener("change", () => change({ [filterOption()]: filter.value.trim() || null, row: null }));
  // Not the holder, whose size depends on the messages that a refresh shows.
  const resized = new ResizeObserver(() => (holder.isConnected ? refresh() : resized.disconnect()));
  resized.observe(place);
}
