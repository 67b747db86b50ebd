// A node's type and metadata, and a plain file's text or picture.
import { ask, changed } from "./api.js";
import { remembersScroll } from "./controls.js";
import { button, make } from "./dom.js";

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function aboutBody(host) {
  const element = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": "Metadata" });
  const restoreScroll = remembersScroll(host, element, "about");
  let bytes = 1 << 18;

  /** @param {import("./api.js").About} about */
  function contentOf(about) {
    if (about.isImage) {
      // The time makes it a new address once the file has changed.
      const source = changed(new URLSearchParams(), { path: host.options().get("path"), at: String(Date.now()) });
      return [make("img", { src: `image?${source}`, alt: host.options().get("path") ?? "" })];
    }
    if (about.text === undefined) return [make("p", { class: "hint" }, "It is neither text nor a picture that a page can show.")];
    const showMore = () => {
      bytes *= 4;
      host.refresh();
    };
    const rest = make("p", { class: "hint" }, "The file goes on. ", about.hasMore ? button("Show more", showMore) : "Download it for the rest.");
    return [make("pre", {}, about.text), ...(about.isCut ? [rest] : [])];
  }

  /** @param {string[][]} pairs */
  const tableOf = (pairs) =>
    make("table", { class: "about" }, ...pairs.map(([key, value]) => make("tr", {}, make("th", {}, key), make("td", {}, value))));

  async function draw() {
    const about = await ask("node", host.options(), { bytes: String(bytes) });
    const facts = [
      ["path", [about.root, host.options().get("path")].filter(Boolean).join("/")],
      ["kind", about.kind],
    ];
    if (about.kind === "value") facts.push(["type", String(about.type)], ["shape", `(${about.shape?.join(", ")})`]);
    if (about.kind === "file") facts.push(["bytes", String(about.shape)]);
    const meta = about.meta.length !== 0 ? [tableOf(about.meta)] : about.kind === "file" ? [] : [make("p", { class: "hint" }, "No metadata.")];
    element.replaceChildren(tableOf(facts), ...meta, ...(about.kind === "file" ? contentOf(about) : []));
    restoreScroll();
    return { warnings: about.warnings };
  }

  return { element, draw };
}
