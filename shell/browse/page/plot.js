// A plot and its controls. The program draws it, so it is the picture that `datafs plot` gives.
import { ask, quoted } from "./api.js";
import { button, checkbox, make, messageOf } from "./dom.js";
import { addPointing } from "./pointing.js";

const KINDS = ["auto", "line", "scatter", "histogram", "bar", "stacked", "heat"];
const HELP = "Drag, or press + and −, to zoom; 0 shows all. Arrows move the cursor, and N takes it to the next panel.";

/**
 * The same place in neighbouring runs, each of which can be laid over this one.
 * @param {import("./api.js").Host} host
 */
function overlays(host) {
  const list = make("div");
  const menu = make("details", {}, make("summary", {}, "Overlay runs"), list);
  menu.addEventListener("toggle", async () => {
    if (!menu.open) return;
    const paths = () => host.options().getAll("path");
    try {
      const all = new Set([...(await ask("peers", host.options())), ...paths()]);
      const boxes = [...all].map((path) =>
        checkbox(path || "this file", paths().includes(path), (checked) => {
          const chosen = checked ? [...paths(), path] : paths().filter((other) => other !== path);
          if (chosen.length !== 0) host.change({ path: chosen });
        }),
      );
      list.replaceChildren(...boxes);
    } catch (error) {
      list.replaceChildren(messageOf(error));
    }
  });
  menu.addEventListener("keydown", (event) => event.key === "Escape" && (menu.open = false));
  return menu;
}

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function plotBody(host) {
  const options = host.options();
  const kind = make("select", { "aria-label": "Kind of plot" }, ...KINDS.map((name) => make("option", {}, name)));
  kind.value = options.get("kind") ?? "auto";
  kind.addEventListener("change", () => host.change({ kind: kind.value, "x-range": null, row: null }));
  const slider = make("input", { type: "range", min: "0", "aria-label": "Row" });
  // At its end the slider stays with the last row, however many more come.
  slider.addEventListener("input", () => host.change({ row: slider.value === slider.max ? null : slider.value }));
  const rowChoice = make("label", { hidden: "" }, "Row ", slider);
  const reset = button("Show all", () => host.change({ "x-range": null }), { hidden: "" });
  const controls = make(
    "div",
    { class: "bar" },
    kind,
    checkbox("Log y", options.get("log") === "y", (checked) => host.change({ log: checked ? "y" : null })),
    checkbox("Mean of runs", options.has("mean"), (checked) => host.change({ mean: checked ? "" : null })),
    overlays(host),
    rowChoice,
    reset,
  );
  const toggles = make("div", { class: "bar", role: "group", "aria-label": "Columns" });
  const picture = make("div", { class: "picture scroll", tabindex: "0", role: "application", "aria-label": `Plot. ${HELP}` });

  /** @param {import("./api.js").Picture["columns"]} columns */
  function drawToggles(columns) {
    const boxes = () => [...toggles.querySelectorAll("input")];
    const toggle = () => {
      const chosen = boxes().filter((box) => box.checked);
      host.change(chosen.length === 0 ? {} : { columns: chosen.map((box) => quoted(box.value)).join(",") });
    };
    if (boxes().map((box) => box.value).join("\n") !== columns.map(({ name }) => name).join("\n")) {
      toggles.replaceChildren(...columns.map(({ name }) => checkbox(name, false, toggle)));
    }
    boxes().forEach((box, i) => (box.checked = columns[i].drawn));
  }

  async function draw() {
    const asked = host.options();
    const answer = await ask("plot", asked, { width: String(Math.max(picture.offsetWidth - 18, 0)) });
    picture.replaceChildren(new DOMParser().parseFromString(answer.svg, "image/svg+xml").documentElement);
    if (asked !== host.options()) return;
    drawToggles(answer.columns);
    reset.hidden = !asked.has("x-range");
    rowChoice.hidden = !answer.byRow;
    slider.max = String(answer.rows - 1);
    slider.value = asked.get("row") ?? slider.max;
  }

  const help = make("p", { class: "hint" }, HELP);
  return { element: make("div", { class: "body" }, controls, toggles, picture, help, ...addPointing(picture, host)), draw };
}
