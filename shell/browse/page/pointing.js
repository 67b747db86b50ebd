// Zooming into a plot and reading its values, by mouse and by keyboard.
import { ask, inTurn } from "./api.js";
import { make } from "./dom.js";

/** @typedef {{panel: number, x: number, y: number}} Place Fractions of a frame, from its bottom left. */

const GAP = 4;
const LEAST_DRAG = 0.01;
export const UNZOOMED = { "x-range": null, "y-range": null };
export const isZoomed = (/** @type {URLSearchParams} */ options) => Object.keys(UNZOOMED).some((name) => options.has(name));

/**
 * The number at a fraction of the way along one of a frame's axes.
 * @param {Element} frame
 * @param {"x" | "y"} axis
 * @param {number} fraction
 */
function numberAt(frame, axis, fraction) {
  const [from, to, log] = (frame.getAttribute(`data-${axis}`) ?? "").split(" ").map(Number);
  return log ? from * (to / from) ** fraction : from + (to - from) * fraction;
}

/**
 * The fixed ends, as an option, of what lies between two fractions of an axis.
 * @param {Element} frame
 * @param {"x" | "y"} axis
 * @param {number[]} fractions
 */
function rangeOf(frame, axis, fractions) {
  return fractions.map((fraction) => numberAt(frame, axis, fraction)).sort((a, b) => a - b).join(":");
}

/** A heat map is zoomed both ways. Of curves, y follows what is in sight. */
const isMap = (/** @type {Element} */ frame) => frame.hasAttribute("data-heat");
const within = (/** @type {number} */ fraction) => Math.max(0, Math.min(fraction, 1));

/**
 * Returns the elements that it shows, for the caller to place, and what to call after each new picture.
 * @param {HTMLElement} picture
 * @param {import("./api.js").Host} host
 */
export function addPointing(picture, host) {
  const values = make("div", { class: "values", role: "status", hidden: "" });
  const chosen = make("div", { class: "chosen", hidden: "" });
  const frames = () => [...picture.querySelectorAll(".frame")];
  /** @type {Place | null} */
  let at = null;
  /** @type {Place | null} */
  let dragFrom = null;

  const show = inTurn(async () => {
    const place = at;
    const frame = place && frames()[place.panel];
    chosen.hidden = !frame;
    if (!frame) return void (values.hidden = true);
    const box = frame.getBoundingClientRect();
    const from = dragFrom ?? place;
    const [low, high] = dragFrom && isMap(frame) ? [Math.min(place.y, from.y), Math.max(place.y, from.y)] : [0, 1];
    Object.assign(chosen.style, {
      left: `${box.left + Math.min(place.x, from.x) * box.width}px`,
      width: `${Math.abs(place.x - from.x) * box.width}px`,
      top: `${box.bottom - high * box.height}px`,
      height: `${(high - low) * box.height}px`,
    });
    const lines = await ask("probe", host.options(), {
      panel: String(place.panel),
      "at-x": String(numberAt(frame, "x", place.x)),
      "at-y": String(numberAt(frame, "y", place.y)),
    }).catch(() => []);
    values.textContent = lines.join("\n");
    values.hidden = lines.length === 0;
    // Outside the frame, so that it covers none of its curves: below it if there is room, and else above.
    const x = box.left + place.x * box.width - values.offsetWidth / 2;
    const below = box.bottom + GAP;
    values.style.left = `${Math.max(0, Math.min(x, innerWidth - values.offsetWidth))}px`;
    values.style.top = `${below + values.offsetHeight <= innerHeight ? below : Math.max(0, box.top - values.offsetHeight - GAP)}px`;
  });

  /**
   * An axis whose two fractions are all but the same stays as it is.
   * @param {{x?: number[], y?: number[]}} ends
   */
  function zoom(ends) {
    const frame = frames()[at?.panel ?? 0];
    if (!frame) return;
    /** @type {import("./api.js").Changes} */
    const ranges = {};
    for (const axis of /** @type {("x" | "y")[]} */ (isMap(frame) ? ["x", "y"] : ["x"])) {
      const [from, to] = ends[axis] ?? [0, 0];
      if (Math.abs(to - from) > LEAST_DRAG) ranges[`${axis}-range`] = rangeOf(frame, axis, [from, to]);
    }
    if (Object.keys(ranges).length !== 0) host.change(ranges);
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const places = frames().map((frame, panel) => {
      const box = frame.getBoundingClientRect();
      return { panel, x: (event.clientX - box.left) / box.width, y: (box.bottom - event.clientY) / box.height };
    });
    const dragged = dragFrom !== null && at && places[at.panel];
    if (dragged) at = { ...dragged, x: within(dragged.x), y: within(dragged.y) };
    else at = places.find(({ x, y }) => x >= 0 && x <= 1 && y >= 0 && y <= 1) ?? null;
    show();
  }

  function leave() {
    at = dragFrom = null;
    show();
  }

  picture.addEventListener("pointermove", point);
  picture.addEventListener("pointerleave", leave);
  picture.addEventListener("blur", leave);
  picture.addEventListener("pointerdown", (event) => {
    point(event);
    if (event.button === 0) dragFrom = at;
  });
  picture.addEventListener("pointerup", () => {
    if (at && dragFrom) zoom({ x: [dragFrom.x, at.x], y: [dragFrom.y, at.y] });
    dragFrom = null;
    show();
  });
  picture.addEventListener("dblclick", () => host.change(UNZOOMED));
  picture.addEventListener("keydown", (event) => {
    const here = at ?? { panel: 0, x: 0.5, y: 0.5 };
    /** @type {(across: number, up: number) => void} */
    const move = (across, up) => {
      const [x, y] = [here.x + across, here.y + up];
      const shift = Math.sign(across + up) / 4;
      if (x !== within(x) && host.options().has("x-range")) zoom({ x: [shift, 1 + shift] });
      if (y !== within(y) && host.options().has("y-range")) zoom({ y: [shift, 1 + shift] });
      at = { panel: here.panel, x: within(x), y: within(y) };
    };
    /** @type {Record<string, () => unknown>} */
    const keys = {
      ArrowLeft: () => move(-0.02, 0),
      ArrowRight: () => move(0.02, 0),
      ArrowUp: () => move(0, 0.05),
      ArrowDown: () => move(0, -0.05),
      n: () => (at = { ...here, panel: (here.panel + 1) % frames().length }),
      "+": () => zoom({ x: [here.x / 2, (1 + here.x) / 2], y: [here.y / 2, (1 + here.y) / 2] }),
      "-": () => zoom({ x: [-here.x, 2 - here.x], y: [-here.y, 2 - here.y] }),
      0: () => host.change(UNZOOMED),
    };
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    if (at) frames()[at.panel]?.scrollIntoView({ block: "nearest" });
    show();
  });
  return { elements: [chosen, values], update: show };
}
