// What stands around a view: warnings above it, and its command line below.
import { button, make } from "./dom.js";

/** Shows each warning once, until it is put away. */
export function warningList() {
  const element = make("ul", { class: "warnings", "aria-label": "Warnings" });
  const dismissed = new Set();
  let shown = "";
  /** @param {string[]} warnings */
  function show(warnings) {
    const wanted = [...new Set(warnings)].filter((text) => !dismissed.has(text));
    if (shown === wanted.join("\n")) return;
    shown = wanted.join("\n");
    const dismiss = (/** @type {string} */ text) => () => {
      dismissed.add(text);
      show(warnings);
    };
    element.replaceChildren(
      ...wanted.map((text) => make("li", {}, make("span", {}, text), button("×", dismiss(text), { "aria-label": "Dismiss" }))),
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
    element.hidden = !command;
    if (code.textContent !== (command ?? "")) code.textContent = command ?? "";
  }
  show("");
  return { element, show };
}
