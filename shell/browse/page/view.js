// One open view: its toolbar, and keeping its body up to date.
import { aboutBody } from "./about.js";
import { ask, changed, inTurn, poll, quoted } from "./api.js";
import { button, make, messageOf } from "./dom.js";
import { commandLine, warningList } from "./notes.js";
import { plotBody } from "./plot.js";
import { runsBody } from "./runs.js";
import { tableBody } from "./table.js";

/** @type {Record<string, (host: import("./api.js").Host) => import("./api.js").Body>} */
const BODIES = { runs: runsBody, table: tableBody, plot: plotBody, summary: tableBody, metadata: aboutBody };
// The options that say which rows there are, and so hold in every mode.
const SHARED = ["path", "node", "where", "calc", "with", "from-path", "runs", "index", "burn-in", "weight", "total"];

/** @param {import("./api.js").About} about */
function modesOf(about) {
  const ofRows = ["table", "plot", "summary"];
  if (about.kind === "file") return about.text === undefined ? [] : ["metadata", ...ofRows];
  // Side by side, the columns of many runs are no table to read.
  const isStudy = (about.runs ?? 0) > 1 && !about.isTable;
  return [...(about.runs ? ["runs"] : []), ...(isStudy ? [] : ofRows), "metadata"];
}

/**
 * How a node is first shown.
 * @param {import("./api.js").About} about
 * @param {URLSearchParams} options
 * @returns {import("./api.js").Changes}
 */
function firstView(about, options) {
  if (about.kind === "file") return { view: "metadata" };
  // Only near its leaves is a tree a table worth reading unasked.
  if (about.kind === "directory") return { view: about.isTable ? "table" : (about.runs ?? 0) > 1 ? "runs" : "metadata" };
  if (!about.hasCounters) return { view: about.shape?.length && about.type !== "string" ? "plot" : "table" };
  const names = (options.get("path") ?? "").split("/");
  return { view: "plot", node: names.join("/"), columns: quoted(names.pop() ?? ""), path: names.join("/") };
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
  const error = make("p", { class: "error", role: "alert" });
  const warnings = warningList();
  const command = commandLine("Command line");
  const toolbar = make("div", { class: "bar" });
  const holder = make("div", { class: "body" });
  const busy = make("div", { class: "busy", role: "progressbar", "aria-label": "Working", hidden: "" });
  place.replaceChildren(busy, toolbar, error, warnings.element, holder, command.element);
  /** @type {import("./api.js").Body | undefined} */
  let body;
  /** @type {import("./api.js").About} */
  let about;
  let version = "";
  const filter = make("input", { type: "text", "aria-label": "Filter", placeholder: "Filter" });
  const modes = make("span");
  const downloads = make("span", { id: "downloads" });
  const mode = () => options.get("view") ?? "";
  const filterOption = () => (mode() === "runs" ? "runs-where" : "where");
  const left = (/** @type {string} */ view) => (tab.modes[Object.hasOwn(BODIES, view) ? view : "table"] ??= { memory: {} });

  /** @param {boolean} canDownload */
  function linkDownloads(canDownload) {
    for (const link of downloads.querySelectorAll("a")) {
      const form = link.dataset.form ?? "";
      const isOn = canDownload || form === "";
      link.setAttribute("aria-disabled", String(!isOn));
      if (isOn) link.href = `download?${changed(options, { form })}`;
      else link.removeAttribute("href");
    }
  }

  /** @param {import("./api.js").Drawn} drawn */
  function annotate(drawn) {
    warnings.show(drawn.warnings ?? []);
    command.show(drawn.command);
    linkDownloads(!drawn.failed);
    if (drawn.example) filter.placeholder = `Filter${mode() === "runs" ? " the runs" : ""}, such as: ${drawn.example}`;
  }

  const refresh = inTurn(async () => {
    busy.hidden = false;
    try {
      if (!body) await begin();
      version = await ask("version", options);
      annotate((await body?.draw()) ?? {});
      error.textContent = "";
    } catch (problem) {
      error.textContent = messageOf(problem);
      annotate({ failed: true, command: "" });
      version = "";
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
    if (!toolbar.isConnected) return;
    tab.options = left(mode()).options = String(options);
    onChange(isStep);
  }

  /** @param {import("./api.js").Changes} changes */
  function change(changes) {
    adopt(changed(options, changes), false);
    return refresh();
  }

  function makeBody() {
    for (const one of modes.querySelectorAll("button")) one.setAttribute("aria-pressed", String(one.name === mode()));
    filter.value = options.getAll(filterOption()).join(" and ");
    filter.hidden = mode() === "metadata";
    const isPicture = mode() === "plot" || mode() === "runs";
    const forms = isPicture ? [".svg", ".csv", ".tsv", ...about.forms.filter((form) => form === ".vti")] : about.forms.length === 0 && mode() !== "metadata" ? [".csv", ".tsv"] : about.forms;
    const links = [...forms.filter((form) => isPicture || form !== ".svg"), ...(about.isFile ? [""] : [])];
    downloads.replaceChildren("Download", ...links.map((form) => make("a", { "data-form": form, download: "" }, form || "original")));
    const host = { options: () => options, change, refresh, open, memory: left(mode()).memory };
    body = (Object.hasOwn(BODIES, mode()) ? BODIES[mode()] : tableBody)(host);
    holder.replaceChildren(body.element);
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
    goTo(changed(new URLSearchParams(left(view).options), { ...shared, view }));
  }

  async function begin() {
    about = await ask("node", options);
    adopt(options.has("view") ? options : changed(options, firstView(about, options)), false);
    const titleOf = (/** @type {string} */ view) =>
      about.kind === "file" && view === "metadata" ? "File" : view[0].toUpperCase() + view.slice(1);
    modes.replaceChildren(...modesOf(about).map((view) => button(titleOf(view), () => switchTo(view), { name: view })));
    const saved = Object.entries(about.queries).map(([name, query]) =>
      button(name, () => goTo(changed(new URLSearchParams({ view: "table" }), { ...changesOf(query), path: options.getAll("path") }))),
    );
    toolbar.replaceChildren(modes, make("span", { id: "queries" }, ...saved), filter, downloads);
    makeBody();
  }

  filter.addEventListener("change", () => change({ [filterOption()]: filter.value.trim() || null, row: null }));
  // Not the holder, whose size depends on the messages that a refresh shows.
  const resized = new ResizeObserver(() => (holder.isConnected ? refresh() : resized.disconnect()));
  resized.observe(place);
  poll(async () => {
    if (!holder.isConnected) return false;
    if ((await ask("version", options).catch(() => null)) !== version) await refresh();
    return true;
  });
}
