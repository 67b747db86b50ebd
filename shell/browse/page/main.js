// Tabs, the address and the theme. The address holds the options of the view that is shown.
import { changed } from "./api.js";
import { button, byId, make } from "./dom.js";
import { startTree } from "./tree.js";
import { showView } from "./view.js";

/** @type {URLSearchParams[]} */
const tabs = [];
let current = 0;

/** @param {URLSearchParams} options */
function titleOf(options) {
  const paths = options.getAll("path");
  const names = (paths[0] ?? "").split("/");
  const short = names.length > 3 ? [names[0], "…", ...names.slice(-2)] : names;
  return (short.join("/") || "/") + (paths.length > 1 ? ` +${paths.length - 1}` : "");
}

function drawTabs() {
  const hadFocus = byId("tabs").contains(document.activeElement);
  const made = tabs.map((options, i) => {
    const attributes = { role: "tab", "aria-selected": String(i === current), tabindex: i === current ? "0" : "-1" };
    const cross = button("×", () => close(i), { "aria-label": `Close ${titleOf(options)}`, tabindex: "-1" });
    return make("span", { role: "none" }, button(titleOf(options), () => select(i), attributes), cross);
  });
  byId("tabs").replaceChildren(...made);
  if (hadFocus) made[current].querySelector("button")?.focus();
  document.title = `${titleOf(tabs[current])} · datafs`;
  history.replaceState(null, "", `#${tabs[current]}`);
}

/** @param {number} index */
function select(index) {
  current = index;
  drawTabs();
  showView(byId("view"), tabs[index], (options) => {
    tabs[current] = options;
    drawTabs();
  });
}

/** @param {number} index */
function close(index) {
  tabs.splice(index, 1);
  if (tabs.length === 0) tabs.push(new URLSearchParams({ path: "" }));
  select(Math.min(current > index ? current - 1 : current, tabs.length - 1));
}

/**
 * @param {string} path
 * @param {boolean} add
 */
function open(path, add) {
  if (add) {
    tabs[current] = changed(tabs[current], { path: [...new Set([...tabs[current].getAll("path"), path])] });
    return select(current);
  }
  const known = tabs.findIndex((options) => options.getAll("path").join("\n") === path);
  // A directory that was only passed through gives up its tab.
  const passing = tabs[current].get("view") === "metadata" && `/${path}`.startsWith(`/${tabs[current].get("path")}`);
  const index = known >= 0 ? known : passing ? current : tabs.length;
  if (known < 0) tabs[index] = new URLSearchParams({ path });
  select(index);
}

function followAddress() {
  const options = new URLSearchParams(location.hash.slice(1));
  if (!options.has("path")) options.set("path", "");
  select(tabs.push(options) - 1);
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
}

byId("tabs").addEventListener("keydown", (event) => {
  if (event.key === "Delete") close(current);
  if (event.key === "ArrowRight") select((current + 1) % tabs.length);
  if (event.key === "ArrowLeft") select((current + tabs.length - 1) % tabs.length);
});
const system = matchMedia("(prefers-color-scheme: dark)");
system.addEventListener("change", () => setTheme(system.matches));
byId("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
addEventListener("hashchange", followAddress);

setTheme(system.matches);
followAddress();
startTree(byId("tree"), open, tabs[current].get("path") ?? "");
