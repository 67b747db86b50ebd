// A plot and its controls. The program draws it, so it is the picture that `datafs plot` gives.
import { ask, quoted } from "./api.js";
import { checkboxes, chooser, flag, menu, remembersScroll, runFields, textField } from "./controls.js";
import { button, checkbox, make, messageOf } from "./dom.js";
import { UNFINISHED_TOO } from "./notes.js";
import { patch } from "./patch.js";
import { addPointing, isZoomed, UNZOOMED } from "./pointing.js";
import { rowControls } from "./rows.js";

const KINDS = ["line", "path", "errorbar", "scatter", "histogram", "bar", "stacked", "heat"];
const HELP = "Drag, or press + and −, to zoom; 0 shows all. Arrows move the cursor, and N takes it to the next panel.";
const PER_RUN = "One value for each run, such as best=max(acc), to draw along a parameter";
const SCROLLBAR = 18;
// A picture whose room has changed by no more pixels than this is scaled, and not drawn again.
const SLACK = 24;
const SMOOTHING = "How many points to average, or below 1 the weight of an exponential average";

/**
 * A zoom may reach where a log axis cannot, so it ends with the change.
 * @param {import("./api.js").Host} host
 * @param {"x" | "y"} axis
 */
function logFlag(host, axis) {
  const axes = () => host.options().getAll("log").flatMap((list) => list.split(","));
  return checkbox(`Log ${axis}`, axes().includes(axis), (checked) => {
    const others = axes().filter((other) => other !== axis);
    // The program may choose a log x unasked.
    const linear = axis === "x" && { "linear-x": checked ? null : "" };
    host.change({ log: (checked ? [...others, axis] : others).join(",") || null, [`${axis}-range`]: null, ...linear });
  });
}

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
  const anew = { ...UNZOOMED, row: null };
  const x = chooser(host, { label: "x", option: "x", usual: "auto", also: anew });
  const by = chooser(host, { label: "Group by", option: "by", usual: "nothing", isList: true });
  const rows = rowControls(host);
  const logX = logFlag(host, "x");
  const reset = button("Show all", () => host.change(UNZOOMED), { hidden: "" });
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
        flag(host, UNFINISHED_TOO, "unfinished"),
      ]),
    ]),
    ...runFields(host),
    logX,
    logFlag(host, "y"),
    flag(host, "Panels", "panels"),
    flag(host, "Together", "together"),
    ...(isOfRuns ? [] : [overlays(host)]),
  );
  const kind = chooser(host, { label: "Kind", option: "kind", usual: "auto", also: anew }, KINDS);
  const controls = make("div", { class: "bar" }, kind.element, ofLines, rows.element, reset);
  // The space holds its line until it is filled, so that the first picture knows its room.
  const toggles = make("div", { class: "bar toggles", role: "group", "aria-label": "Columns" }, "\u00a0");
  const picture = make("div", { class: "picture scroll", tabindex: "0", role: "application", "aria-label": `Plot. ${HELP}` });
  const restoreScroll = remembersScroll(host, picture, "plot");
  const pointing = addPointing(picture, host);
  let room = 0;
  const isMisfit = () => picture.isConnected && room !== 0 && Math.abs(picture.offsetHeight - room) > SLACK;
  const resized = new ResizeObserver(() => {
    if (!picture.isConnected) resized.disconnect();
    if (isMisfit()) host.refresh();
  });
  resized.observe(picture);

  /** @param {import("./api.js").Picture["columns"]} columns */
  function drawToggles(columns) {
    const boxes = () => [...toggles.querySelectorAll("input")];
    const toggle = () => {
      const chosen = boxes().filter((box) => box.checked);
      host.change(chosen.length === 0 ? {} : { columns: chosen.map((box) => quoted(box.value)).join(",") });
    };
    if (columns.length === 0 || boxes().map((box) => box.value).join("\n") !== columns.map(({ name }) => name).join("\n")) {
      patch(toggles, ...columns.map(({ name }) => checkbox(name, false, toggle)));
    }
    boxes().forEach((box, i) => (box.checked = columns[i].drawn));
  }

  async function fit() {
    if (isMisfit()) await draw();
  }

  async function draw() {
    const asked = host.options();
    room = picture.offsetHeight;
    const answer = await ask("plot", asked, { width: String(Math.max(picture.offsetWidth - SCROLLBAR, 0)), height: String(room) });
    const svg = new DOMParser().parseFromString(answer.svg, "image/svg+xml").documentElement;
    svg.classList.toggle("fitted", Number(svg.getAttribute("height")) <= room);
    patch(picture, svg);
    const tops = new Set([...picture.querySelectorAll(".frame")].map((frame) => frame.getAttribute("y")));
    picture.style.setProperty("--rows", String(tops.size));
    restoreScroll();
    pointing.update();
    if (asked !== host.options()) return answer;
    drawToggles(answer.columns);
    x.offer(answer.names);
    by.offer([...answer.names, ...(answer.names.includes("source") ? ["name pattern"] : [])]);
    /** @type {HTMLInputElement} */ (logX.control).checked = answer.logX;
    reset.hidden = !isZoomed(asked);
    ofLines.hidden = answer.byRow;
    rows.show(answer.byRow ? answer.rows : 0);
    return { ...answer, fit };
  }

  // Below a ranking every line counts.
  if (isOfRuns) controls.append(toggles);
  const parts = isOfRuns ? [picture] : [toggles, picture, make("p", { class: "hint" }, HELP)];
  return { element: make("div", { class: "body" }, controls, ...parts, ...pointing.elements), draw };
}
