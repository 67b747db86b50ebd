// A node's type and metadata, and a plain file's text.
import { ask } from "./api.js";
import { make } from "./dom.js";

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function aboutBody(host) {
  const element = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Metadata" });

  /** @param {string[][]} pairs */
  const tableOf = (pairs) =>
    make("table", { class: "about" }, ...pairs.map(([key, value]) => make("tr", {}, make("th", {}, key), make("td", {}, value))));

  async function draw() {
    const about = await ask("node", host.options());
    const facts = [
      ["path", [about.root, host.options().get("path")].filter(Boolean).join("/")],
      ["kind", about.kind],
    ];
    if (about.kind === "value") facts.push(["type", String(about.type)], ["shape", `(${about.shape?.join(", ")})`]);
    if (about.kind === "file") facts.push(["bytes", String(about.shape)]);
    const meta = about.meta.length === 0 ? make("p", { class: "hint" }, "No metadata.") : tableOf(about.meta);
    element.replaceChildren(tableOf(facts), meta, make("pre", {}, about.text ?? ""));
  }

  return { element, draw };
}
