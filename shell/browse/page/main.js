// Tabs, the address and the theme. The address holds the options of the view that is shown.
import { changed } from "./api.js";
import { button, byId, make } from "./dom.js";
import { newTab, pathsOf, savedTabs, saveTabs, titleOf } from "./tabs.js";
import { startTree } from "./tree.js";
import { showView } from "./view.js";

const tabs = savedTabs();
let current = 0;
const optionsNow = () => new URLSearchParams(tabs[current].options);
const markInTree = startTree(byId("tree"), open);

function drawTabs() {
  const hadFocus = byId("tabs").contains(document.activeElement);
  const made = tabs.map((tab, i) => {
    const title = titleOf(tab, tabs);
    const attributes = { role: "tab", "aria-selected": String(i === current), tabindex: i === current ? "0" : "-1" };
    const cross = button("×", () => close(i), { "aria-label": `Close ${title}`, tabindex: "-1" });
    return make("span", { role: "none", title: pathsOf(tab).join("\n") }, button(title, () => select(i), attributes), cross);
  });
  byId("tabs").replaceChildren(...made);
  made[current].scrollIntoView({ block: "nearest", inline: "nearest" });
  if (hadFocus) made[current].querySelector("button")?.focus();
  document.title = `${titleOf(tabs[current], tabs)} · datafs`;
  markInTree(pathsOf(tabs[current]));
}

/** @param {boolean} isStep Whether Back is to return to what was shown before. */
function record(isStep) {
  const { id, options } = tabs[current];
  const isNew = history.state !== id || location.hash.slice(1) !== options;
  history[isStep && isNew ? "pushState" : "replaceState"](id, "", `#${options}`);
  saveTabs(tabs);
  drawTabs();
}

/**
 * @param {number} index
 * @param {boolean} isStep
 */
function select(index, isStep = true) {
  current = index;
  record(isStep);
  showView(byId("view"), tabs[index], record, (options) => select(tabs.push(newTab(options)) - 1));
}

/** @param {number} index */
function close(index) {
  tabs.splice(index, 1);
  if (tabs.length === 0) tabs.push(newTab(new URLSearchParams({ path: "" })));
  select(Math.min(current > index ? current - 1 : current, tabs.length - 1));
}

/**
 * @param {string} path
 * @param {string} directory
 */
function isBelow(path, directory) {
  return directory === "" || path.startsWith(`${directory}/`);
}

/**
 * @param {string} path
 * @param {boolean} add
 */
function open(path, add) {
  const now = optionsNow();
  // Only a table has rows that another's can be added to.
  if (add && ["table", "plot", "summary"].includes(now.get("view") ?? "")) {
    const others = now.getAll("path").filter((other) => !isBelow(path, other));
    tabs[current].options = String(changed(now, { path: [...new Set([...others, path])] }));
    return select(current);
  }
  const known = tabs.findIndex((tab) => pathsOf(tab).join("\n") === path);
  // A directory that was only passed through gives up its tab.
  const passing = now.get("view") === "metadata" && isBelow(path, now.get("path") ?? "");
  const index = known >= 0 ? known : passing ? current : tabs.length;
  if (known < 0) tabs[index] = newTab(new URLSearchParams({ path }));
  select(index);
}

// After Back or Forward the history names the tab. An address that was typed gets a new one, unless it is the one
// that the program has printed, whose tab may be open.
function followAddress() {
  const top = tabs.findIndex((tab) => pathsOf(tab).join("\n") === "");
  if (location.hash.length <= 1 && top >= 0) return select(top, false);
  const options = new URLSearchParams(location.hash.slice(1));
  if (!options.has("path")) options.set("path", "");
  let index = tabs.findIndex((tab) => tab.id === history.state);
  if (index < 0) index = tabs.push({ ...newTab(options), ...(history.state && { id: history.state }) }) - 1;
  tabs[index].options = String(options);
  select(index, false);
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
const followTheme = () => setTheme((localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark");
system.addEventListener("change", followTheme);
byId("theme").addEventListener("click", () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  followTheme();
});
addEventListener("popstate", followAddress);
addEventListener("pagehide", () => saveTabs(tabs));

followTheme();
followAddress();
