// What stands around a view: warnings above it, and its command line below.
import { button, make } from "./dom.js";

/** @param {string} warning */
const kindOf = (warning) => warning.replace(/\d+/g, "");

/** Shows each warning once, until it is put away. */
export function warningList() {
  const element = make("ul", { class: "warnings", "aria-label": "Warnings" });
  const dismissed = new Set();
  let shown = "";
  /** @param {string[]} warnings */
  function show(warnings) {
    const fresh = [...new Set(warnings)].filter((text) => !dismissed.has(kindOf(text)));
    // Of those that differ only in their numbers, as for each run of a study, one will do.
    const wanted = fresh.filter((text, i) => fresh.findIndex((other) => kindOf(other) === kindOf(text)) === i);
    if (shown === fresh.join("\n")) return;
    shown = fresh.join("\n");
    const likeIt = (/** @type {string} */ text) => {
      const more = fresh.filter((other) => kindOf(other) === kindOf(text)).length - 1;
      return more === 0 ? "" : ` (and ${more} more like it)`;
    };
    const dismiss = (/** @type {string} */ text) => () => {
      dismissed.add(kindOf(text));
      show(warnings);
    };
    element.replaceChildren(
      ...wanted.map((text) => make("li", {}, make("span", {}, text + likeIt(text)), button("×", dismiss(text), { "aria-label": "Dismiss" }))),
    );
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
    if (code.textContent !== (command ?? "")) code.textContent = command ?? "";
  }
  show("");
  return { element, show };
}
