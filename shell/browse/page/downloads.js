// The links that download a view. A browser says nothing of why a plain link has failed, so the page fetches them.
import { changed } from "./api.js";
import { button, make, messageOf } from "./dom.js";
import { patch } from "./patch.js";

// The browser writes larger files straight to disk, once they are known to work.
const MOST_BYTES_HELD = 1 << 28;
const MILLISECONDS_HELD = 60_000;

/**
 * The extensions that a view offers. An empty one stands for the file itself.
 * @param {import("./api.js").About} about
 * @param {string} mode
 */
function formsOf(about, mode) {
  const original = about.isFile ? [""] : [];
  if (mode === "file") return original;
  if (mode === "plot" || mode === "runs") return [".svg", ".csv", ".tsv", ...about.forms.filter((form) => form === ".vti"), ...original];
  if (about.kind === "file") return mode === "metadata" ? original : [".csv", ".tsv", ...original];
  const unsuited = mode === "summary" ? [".svg", ".npy", ".vti"] : [".svg"];
  return [...about.forms.filter((form) => !unsuited.includes(form)), ...original];
}

/**
 * The options of a view's downloads. Metadata shows no filter, so its downloads have none.
 * @param {URLSearchParams} options
 */
export function downloaded(options) {
  return options.get("view") === "metadata" ? changed(new URLSearchParams(), { path: options.getAll("path") }) : options;
}

/** @param {string} address */
async function save(address) {
  const response = await fetch(address).catch(() => {
    throw new Error("datafs browse does not answer.");
  });
  if (!response.ok) throw new Error(await response.text());
  const name = decodeURIComponent(response.headers.get("Content-Disposition")?.split("''")[1] ?? "");
  if (Number(response.headers.get("Content-Length")) > MOST_BYTES_HELD) {
    await response.body?.cancel();
    return make("a", { href: address, download: name }).click();
  }
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MILLISECONDS_HELD);
}

/** Returns the links, and the place where they say why one has failed. */
export function downloadLinks() {
  const element = make("span", { id: "downloads" });
  const failure = make("div", { id: "failed-download" });

  element.addEventListener("click", async (event) => {
    const link = /** @type {Element} */ (event.target).closest("a");
    if (!link?.href) return;
    event.preventDefault();
    failure.replaceChildren();
    element.setAttribute("aria-busy", "true");
    try {
      await save(link.href);
    } catch (problem) {
      const dismiss = button("×", () => failure.replaceChildren(), { "aria-label": "Dismiss" });
      failure.replaceChildren(make("p", { class: "error", role: "alert" }, `The download failed: ${messageOf(problem)} `, dismiss));
    }
    element.removeAttribute("aria-busy");
  });

  /**
   * @param {import("./api.js").About} about
   * @param {string} mode
   * @param {URLSearchParams} options
   * @param {boolean} isDrawn Without that, there is only the file itself.
   */
  function show(about, mode, options, isDrawn) {
    const links = formsOf(about, mode).map((form) => {
      const link = make("a", { "data-key": form, "aria-disabled": String(!isDrawn && form !== "") }, form || "original");
      if (isDrawn || form === "") link.href = `download?${changed(options, { form })}`;
      return link;
    });
    patch(element, links.length === 0 ? "" : "Download", ...links);
  }

  return { element, failure, show };
}
