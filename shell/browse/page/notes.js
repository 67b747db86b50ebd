// What stands around a view: warnings above it, and its command line below.
import { button, make } from "./dom.js";
import { patch } from "./patch.js";

export const UNFINISHED_TOO = "Unfinished runs too";

/**
 * The program names its flags, for which the page has controls.
 * @param {string} message
 */
export const withControls = (message) => message.replace("--unfinished is given", `you tick "${UNFINISHED_TOO}"`);

/** @param {string} warning */
const kindOf = (warning) => warning.replace(/\d+/g, "");

/** Shows each warning once, until it is put away. */
export function warningList() {
  const element = make("ul", { class: "warnings", "aria-label": "Warnings" });
  const dismissed = new Set();
  /** @type {string[]} */
  let latest = [];
  /** @param {string[]} warnings */
  function show(warnings) {
    latest = warnings;
    const fresh = [...new Set(warnings)].filter((text) => !dismissed.has(kindOf(text)));
    // Of those that differ only in their numbers, as for each run of a study, one will do.
    const kinds = fresh.map(kindOf);
    const wanted = fresh.filter((_, i) => kinds.indexOf(kinds[i]) === i);
    const likeIt = (/** @type {string} */ text) => {
      const own = kindOf(text);
      const more = kinds.filter((kind) => kind === own).length - 1;
      return more === 0 ? "" : ` (and ${more} more like it)`;
    };
    const dismiss = (/** @type {string} */ text) => () => {
      dismissed.add(kindOf(text));
      show(latest);
    };
    const itemOf = (/** @type {string} */ text) =>
      make("li", { "data-key": kindOf(text) }, make("span", {}, withControls(text) + likeIt(text)), button("×", dismiss(text), { "aria-label": "Dismiss" }));
    patch(element, ...wanted.map(itemOf));
  }
  return { element, show };
}

/** @param {string} label */
export function commandLine(label) {
  const code = make("code", { "aria-label": label, tabindex: "0" });
  const element = make("div", { class: "command" }, code, button("Copy", () => navigator.clipboard.writeText(code.textContent ?? "")));
  /** @param {string | undefined} command */
  function show(command) {
    element.hidden = command === undefined;
    patch(code, command ?? "");
  }
  show("");
  return { element, show };
}
