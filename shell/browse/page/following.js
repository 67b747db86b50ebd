// Keeping a view up to date. One that has much to read does so more rarely, and says meanwhile that it is behind.
import { ask, pausesFor, poll, versions } from "./api.js";
import { button, make } from "./dom.js";

const QUESTIONS = ["node", "rows", "runs", "ranking", "plot"];
const FAILED = "failed";

/**
 * Calls `refresh` when the data have changed, for as long as its element is in the page.
 * @param {() => URLSearchParams} options
 * @param {() => Promise<void>} refresh It is to call `look` before it draws.
 */
export function follower(options, refresh) {
  const text = make("span");
  const element = make("p", { class: "hint behind", hidden: "" }, text, " ", button("Update now", update));
  let version = "";
  let [lookedAt, earlierPauses] = [performance.now(), pausesFor(QUESTIONS)];
  const isDue = () => performance.now() >= lookedAt + pausesFor(QUESTIONS) - earlierPauses;

  function update() {
    versions.delete(options());
    element.hidden = true;
    refresh();
  }

  /** Moves on to the present data, unless it is too soon. Returns whether they have changed since it last looked. */
  async function look() {
    const asked = options();
    if (versions.has(asked) && !isDue()) return false;
    const before = version;
    version = FAILED;
    versions.delete(asked);
    [lookedAt, earlierPauses] = [performance.now(), pausesFor(QUESTIONS)];
    const time = new Date().toLocaleTimeString();
    version = await ask("version", asked);
    versions.set(asked, version);
    text.textContent = `These are the data of ${time}. Newer ones are read less often, since there is much to read.`;
    return before !== "" && version !== before;
  }

  poll("version", async () => {
    if (!element.isConnected) return false;
    const present = await ask("version", options()).catch(() => null);
    if (present === version) element.hidden = true;
    else if (present === null) update();
    else if (isDue()) await refresh();
    else element.hidden = version === "" || version === FAILED;
    return true;
  });
  return { element, look };
}
