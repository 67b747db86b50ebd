// A node's type and metadata, or a file's text or picture.
import { ask, changed } from "./api.js";
import { remembersScroll } from "./controls.js";
import { button, make } from "./dom.js";
import { patch } from "./patch.js";

/**
 * @param {import("./api.js").Host} host
 * @returns {import("./api.js").Body}
 */
export function aboutBody(host) {
  const isOfFile = host.options().get("view") === "file";
  const element = make("div", { class: "scroll", tabindex: "0", role: "region", "aria-label": isOfFile ? "File" : "Metadata" });
  const restoreScroll = remembersScroll(host, element, "about");
  let bytes = 1 << 18;

  /** @param {import("./api.js").About} about */
  function contentOf(about) {
    if (about.image) {
      // Its checksum makes it a new address once the file has changed.
      const source = changed(new URLSearchParams(), { path: host.options().get("path"), at: about.image });
      return [make("img", { src: `image?${source}`, alt: host.options().get("path") ?? "" })];
    }
    const showMore = () => {
      bytes *= 4;
      host.refresh();
    };
    const rest = make("p", { class: "hint" }, "The file goes on. ", about.hasMore ? button("Show more", showMore) : "Download it for the rest.");
    const binary = make("p", { class: "hint", "data-key": "binary" }, "Bytes that are not text are shown as escapes.");
    return [...(about.isText ? [] : [binary]), make("pre", {}, about.text ?? ""), ...(about.isCut ? [rest] : [])];
  }

  /** @param {string[][]} pairs */
  const tableOf = (pairs) =>
    make("table", { class: "about" }, ...pairs.map(([key, value]) => make("tr", { "data-key": key }, make("th", {}, key), make("td", {}, value))));

  async function draw() {
    const about = await ask("node", host.options(), { bytes: isOfFile ? String(bytes) : null });
    const hasContent = about.size !== undefined;
    const facts = [
      ["path", [about.root, host.options().get("path")].filter(Boolean).join("/")],
      ["kind", hasContent ? "file" : about.kind],
    ];
    if (hasContent) facts.push(["bytes", String(about.size)]);
    else if (about.kind === "value") facts.push(["type", String(about.type)], ["shape", `(${about.shape?.join(", ")})`]);
    const meta = about.meta.length !== 0 && (!hasContent || about.kind === "file") ? [tableOf(about.meta)] : [];
    const none = about.meta.length === 0 ? [make("p", { class: "hint" }, "No metadata.")] : [];
    patch(element, tableOf(facts), ...meta, ...(hasContent ? contentOf(about) : none));
    restoreScroll();
    return { warnings: [...(about.problem ? [about.problem] : []), ...about.warnings] };
  }

  return { element, draw };
}
