// One open view: its toolbar, and keeping its body up to date.
import { aboutBody } from "./about.js";
import { ask, changed, inTurn, poll } from "./api.js";
import { button, make, messageOf } from "./dom.js";
import { plotBody } from "./plot.js";
import { tableBody } from "./table.js";

/** @type {Record<string, typeof tableBody>} */
const BODIES = { table: tableBody, plot: plotBody, metadata: aboutBody };

/**
 * @param {import("./api.js").About} about
 * @param {URLSearchParams} options
 */
async function defaultBody(about, options) {
  if (about.kind !== "directory") return about.kind === "file" ? "metadata" : about.shape?.length && about.type !== "string" ? "plot" : "table";
  // Only near its leaves is a tree a table worth reading unasked.
  const { entries } = await ask("list", options);
  return entries.some(({ kind }) => kind === "value") ? "table" : "metadata";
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
 * Shows the view in `place` until something else is put there.
 * @param {HTMLElement} place
 * @param {URLSearchParams} options
 * @param {(options: URLSearchParams) => void} onChange
 */
export function showView(place, options, onChange) {
  const error = make("p", { class: "error", role: "alert" });
  const toolbar = make("div", { class: "bar" });
  const holder = make("div", { class: "body" });
  place.replaceChildren(toolbar, error, holder);
  /** @type {import("./api.js").Body | undefined} */
  let body;
  let version = "";
  const filter = make("input", { type: "text", "aria-label": "Filter", placeholder: "Filter, such as: epoch > 10 and sse < 0.5" });
  const downloads = make("span");
  const modes = Object.keys(BODIES).map((view) => {
    const kept = () => ({ view, where: options.getAll("where"), calc: options.getAll("calc") });
    return button(view[0].toUpperCase() + view.slice(1), () => start(kept()), { name: view });
  });

  /** @param {() => Promise<unknown>} work */
  async function reporting(work) {
    try {
      await work();
      error.textContent = "";
      holder.classList.remove("stale");
    } catch (problem) {
      error.textContent = messageOf(problem);
      holder.classList.add("stale");
      version = "";
    }
  }

  const refresh = inTurn(() =>
    reporting(async () => {
      if (!body) await begin();
      version = await ask("version", options);
      await body?.draw();
    }),
  );

  /** @param {URLSearchParams} next */
  function adopt(next) {
    options = next;
    if (toolbar.isConnected) onChange(options);
    for (const link of downloads.querySelectorAll("a")) link.href = `download?${changed(options, { form: link.dataset.form ?? "" })}`;
  }

  /** @type {import("./api.js").Host} */
  const host = {
    options: () => options,
    change(changes) {
      adopt(changed(options, changes));
      refresh();
    },
    refresh,
  };

  function makeBody() {
    const view = options.get("view") ?? "";
    for (const mode of modes) mode.setAttribute("aria-pressed", String(mode.name === view));
    filter.value = options.getAll("where").join(" and ");
    filter.hidden = view === "metadata";
    body = (Object.hasOwn(BODIES, view) ? BODIES[view] : tableBody)(host);
    holder.replaceChildren(body.element);
  }

  /**
   * Starts afresh, with only the paths and these options.
   * @param {import("./api.js").Changes} changes
   */
  function start(changes) {
    adopt(changed(new URLSearchParams({ view: "table" }), { ...changes, path: options.getAll("path") }));
    makeBody();
    refresh();
  }

  async function begin() {
    const about = await ask("node", options);
    const view = options.get("view") ?? (await defaultBody(about, options));
    const link = (/** @type {string} */ form) => make("a", { "data-form": form, download: "" }, form || "file");
    downloads.replaceChildren("Download", ...(about.kind === "file" ? [""] : about.forms).map(link));
    const saved = Object.entries(about.queries).map(([name, query]) => button(name, () => start(changesOf(query))));
    const parts = about.kind === "file" ? [] : [make("span", {}, ...modes), make("span", { id: "queries" }, ...saved), filter];
    toolbar.replaceChildren(...parts, downloads);
    adopt(changed(options, { view }));
    makeBody();
  }

  filter.addEventListener("change", () => host.change({ where: filter.value.trim() || null }));
  const resized = new ResizeObserver(() => (holder.isConnected ? refresh() : resized.disconnect()));
  resized.observe(holder);
  poll(async () => {
    if (!holder.isConnected) return false;
    if ((await ask("version", options).catch(() => null)) !== version) await refresh();
    return true;
  });
}
