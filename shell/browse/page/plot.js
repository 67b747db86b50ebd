// A plot and its controls. The program draws it, so it is the picture that `datafs plot` gives.
import { ask, quoted } from "./api.js";
import { checkboxes, chooser, flag, menu, remembersScroll, runFields, textField } from "./controls.js";
import { button, checkbox, make, messageOf } from "./dom.js";
import { patch } from "./patch.js";
import { addPointing } from "./pointing.js";
import { rowControls } from "./rows.js";

const KINDS = ["line", "path", "errorbar", "scatter", "histogram", "bar", "stacked", "heat"];
const HELP = "Drag, or press + and −, to zoom; 0 shows all. Arrows move the cursor, and N takes it to the next panel.";
const PER_RUN = "One value for each run, such as best=max(acc), to draw along a parameter";
const SMOOTHING = "How many points to average, or below 1 the weight of an exponential average";

/**
 * The same place in neighbouring runs, each of which can be laid over this one.
 * @param {import("./api.js").Host} host
 */
function overlays(host) {
  return menu("Overlay runs", async (close) => {
    const paths = host.options().getAll("path");
    try {
      const [peers, globs] = await Promise.all([ask("peers", host.options()), ask("peers", host.options(), { globs: "" })]);
      if (peers.length === 0) return ["There are no other runs beside this one."];
      const choose = (/** @type {string[]} */ path) => () => {
        close();
        host.change({ path });
      };
      const ticked = paths.join("\n") === globs.join("\n") ? peers : paths;
      const boxes = checkboxes([...new Set([...peers, ...ticked])], ticked, (path) => path.length !== 0 && host.change({ path }));
      return [make("span", {}, button("All", choose(globs)), " ", button("Only the first", choose(ticked.slice(0, 1)))), ...boxes];
    } catch (error) {
      return [messageOf(error)];
    }
  });
}

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function plotBody(host) {
  const isOfRuns = host.options().get("view") === "runs";
  const anew = { "x-range": null, row: null };
  const x = chooser(host, { label: "x", option: "x", usual: "auto", also: anew });
  const by = chooser(host, { label: "Group by", option: "by", usual: "nothing", isList: true });
  const rows = rowControls(host);
  const reset = button("Show all", () => host.change({ "x-range": null }), { hidden: "" });
  const ofLines = make(
    "span",
    { class: "parts" },
    x.element,
    ...(isOfRuns ? [] : [by.element, flag(host, "Mean of runs", "mean")]),
    chooser(host, { label: "Band", option: "band", usual: "auto" }, ["err", "sem", "sd", "mcse", "none"]).element,
    textField(host, { label: "Smooth", option: "smooth", placeholder: "no", help: SMOOTHING }),
    menu("Across runs", () => [
      flag(host, "Carry each run's last value on", "carry"),
      ...(isOfRuns ? [] : [
        textField(host, { label: "Per run", option: "per-run", placeholder: "no", help: PER_RUN, also: { columns: null, unfinished: null } }),
        flag(host, "Also of unfinished runs", "unfinished"),
      ]),
    ]),
    ...runFields(host),
    flag(host, "Log y", "log", "y"),
    flag(host, "Panels", "panels"),
    flag(host, "Together", "together"),
    ...(isOfRuns ? [] : [overlays(host)]),
  );
  const kind = chooser(host, { label: "Kind", option: "kind", usual: "auto", also: anew }, KINDS);
  const controls = make("div", { class: "bar" }, kind.element, ofLines, rows.element, reset);
  const toggles = make("div", { class: "bar toggles", role: "group", "aria-label": "Columns" });
  const picture = make("div", { class: "picture scroll", tabindex: "0", role: "application", "aria-label": `Plot. ${HELP}` });
  const restoreScroll = remembersScroll(host, picture, "plot");
  const pointing = addPointing(picture, host);

  /** @param {import("./api.js").Picture["columns"]} columns */
  function drawToggles(columns) {
    const boxes = () => [...toggles.querySelectorAll("input")];
    const toggle = () => {
      const chosen = boxes().filter((box) => box.checked);
      host.change(chosen.length === 0 ? {} : { columns: chosen.map((box) => quoted(box.value)).join(",") });
    };
    if (boxes().map((box) => box.value).join("\n") !== columns.map(({ name }) => name).join("\n")) {
      patch(toggles, ...columns.map(({ name }) => checkbox(name, false, toggle)));
    }
    boxes().forEach((box, i) => (box.checked = columns[i].drawn));
  }

  async function draw() {
    const asked = host.options();
    const size = { width: String(Math.max(picture.offsetWidth - 18, 0)), height: isOfRuns ? "190" : null };
    const answer = await ask("plot", asked, size);
    patch(picture, new DOMParser().parseFromString(answer.svg, "image/svg+xml").documentElement);
    restoreScroll();
    pointing.update();
    if (asked !== host.options()) return answer;
    drawToggles(answer.columns);
    x.offer(answer.names);
    by.offer([...answer.names, ...(answer.names.includes("source") ? ["name pattern"] : [])]);
    reset.hidden = !asked.has("x-range");
    ofLines.hidden = answer.byRow;
    rows.show(answer.byRow ? answer.rows : 0);
    return answer;
  }

  const help = isOfRuns ? [] : [make("p", { class: "hint" }, HELP)];
  return { element: make("div", { class: "body" }, controls, toggles, picture, ...help, ...pointing.elements), draw };
}
