// Stepping and playing through the rows of a heat map.
import { button, make } from "./dom.js";

const MILLISECONDS_A_ROW = 200;

/** @param {import("./api.js").Host} host */
export function rowControls(host) {
  const slider = make("input", { type: "range", min: "0", "aria-label": "Row" });
  const play = button("Play", togglePlaying);
  let playing = false;
  const last = () => Number(slider.max);
  const now = () => Number(host.options().get("row") ?? last());

  // At its end the view stays with the last row, however many more come.
  const goTo = (/** @type {number} */ row) => host.change({ row: row >= last() ? null : String(Math.max(row, 0)) });

  async function togglePlaying() {
    playing = !playing;
    if (!playing || play.textContent === "Pause") return;
    play.textContent = "Pause";
    for (let row = now() < last() ? now() + 1 : 0; playing && slider.isConnected && row <= last(); row = now() + 1) {
      await Promise.all([goTo(row), new Promise((resolve) => setTimeout(resolve, MILLISECONDS_A_ROW))]);
    }
    playing = false;
    play.textContent = "Play";
  }

  slider.addEventListener("input", () => goTo(Number(slider.value)));
  const step = (/** @type {number} */ by) => () => goTo(now() + by);
  const element = make(
    "span",
    { hidden: "" },
    make("label", {}, "Row ", slider),
    button("◀", step(-1), { "aria-label": "Previous row" }),
    button("▶", step(1), { "aria-label": "Next row" }),
    play,
  );

  /** @param {number} rows None hides the controls. */
  function show(rows) {
    element.hidden = rows === 0;
    slider.max = String(rows - 1);
    slider.value = String(now());
  }
  return { element, show };
}
