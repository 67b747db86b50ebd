// Zooming into a plot and reading its values, by mouse and by keyboard.
import { ask, inTurn } from "./api.js";
import { make } from "./dom.js";

const GAP = 4;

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
 * Returns the elements that it shows, for the caller to place, and what to call after each new picture.
 * @param {HTMLElement} picture
 * @param {import("./api.js").Host} host
 */
export function addPointing(picture, host) {
  const values = make("div", { class: "values", role: "status", hidden: "" });
  const chosen = make("div", { class: "chosen", hidden: "" });
  const frames = () => [...picture.querySelectorAll(".frame")];
  /** @type {{panel: number, x: number, y: number} | null} Fractions of the frame, from its bottom left. */
  let at = null;
  /** @type {number | null} */
  let dragFrom = null;

  const show = inTurn(async () => {
    const place = at;
    const frame = place && frames()[place.panel];
    chosen.hidden = !frame;
    if (!frame) return void (values.hidden = true);
    const box = frame.getBoundingClientRect();
    const left = box.left + Math.min(place.x, dragFrom ?? place.x) * box.width;
    const width = Math.abs(place.x - (dragFrom ?? place.x)) * box.width;
    Object.assign(chosen.style, { left: `${left}px`, top: `${box.top}px`, width: `${width}px`, height: `${box.height}px` });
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
   * @param {number} from
   * @param {number} to
   */
  function zoom(from, to) {
    const frame = frames()[at?.panel ?? 0];
    if (frame) host.change({ "x-range": `${numberAt(frame, "x", from)}:${numberAt(frame, "x", to)}` });
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const places = frames().map((frame, panel) => {
      const box = frame.getBoundingClientRect();
      return { panel, x: (event.clientX - box.left) / box.width, y: (box.bottom - event.clientY) / box.height };
    });
    const dragged = dragFrom !== null && at && places[at.panel];
    if (dragged) at = { ...dragged, x: Math.max(0, Math.min(dragged.x, 1)) };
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
    if (event.button === 0) dragFrom = at?.x ?? null;
  });
  picture.addEventListener("pointerup", () => {
    if (at && dragFrom !== null && Math.abs(at.x - dragFrom) > 0.01) zoom(Math.min(at.x, dragFrom), Math.max(at.x, dragFrom));
    dragFrom = null;
    show();
  });
  picture.addEventListener("dblclick", () => host.change({ "x-range": null }));
  picture.addEventListener("keydown", (event) => {
    const here = at ?? { panel: 0, x: 0.5, y: 0.5 };
    /** @type {(across: number, up: number) => void} */
    const move = (across, up) => {
      const x = here.x + across;
      if ((x < 0 || x > 1) && host.options().has("x-range")) zoom(Math.sign(across) / 4, 1 + Math.sign(across) / 4);
      at = { panel: here.panel, x: Math.max(0, Math.min(x, 1)), y: Math.max(0, Math.min(here.y + up, 1)) };
    };
    /** @type {Record<string, () => unknown>} */
    const keys = {
      ArrowLeft: () => move(-0.02, 0),
      ArrowRight: () => move(0.02, 0),
      ArrowUp: () => move(0, 0.05),
      ArrowDown: () => move(0, -0.05),
      n: () => (at = { ...here, panel: (here.panel + 1) % frames().length }),
      "+": () => zoom(here.x / 2, (1 + here.x) / 2),
      "-": () => zoom(-here.x, 2 - here.x),
      0: () => host.change({ "x-range": null }),
    };
    if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    if (at) frames()[at.panel]?.scrollIntoView({ block: "nearest" });
    show();
  });
  return { elements: [chosen, values], update: show };
}
