// Which rows of each run count: a filter, and a list for each label of a long table, such as `split`.
import { ask } from "./api.js";
import { make } from "./dom.js";
import { patch } from "./patch.js";

const TITLE = "Rows where";

/** @param {import("./api.js").Host} host */
export function rowFilter(host) {
  const input = make("input", { type: "text", class: "condition", "aria-label": TITLE, placeholder: "all" });
  const choosers = make("span");
  const conditions = () => host.options().getAll("where");
  let written = "";
  /** @type {import("./api.js").Label[]} */
  let labels = [];

  const chosenOf = (/** @type {import("./api.js").Label} */ label) =>
    label.conditions.find((one) => conditions().some((condition) => condition.includes(one))) ?? "";

  /** @param {import("./api.js").Label} label */
  function chooserOf(label) {
    const options = label.conditions.map((value) => make("option", { value }, value));
    const none = make("option", { value: "", disabled: "" }, `which ${label.column}?`);
    return make("select", { "aria-label": `Rows by ${label.column}`, "data-key": label.column }, none, ...options);
  }

  /**
   * Validation is chosen unasked. Returns false while the ranking waits for a label to be chosen.
   * @param {URLSearchParams} asked
   * @param {boolean} isRefused
   */
  async function draw(asked, isRefused) {
    // Finding them reads a table, so it waits for a reason. If that cannot be read, the ranking says why.
    const found = isRefused || asked.has("where") ? await ask("labels", asked).catch(() => null) : null;
    if (asked !== host.options()) return false;
    labels = found?.labels ?? [];
    if (written !== conditions().join(" and ")) input.value = written = conditions().join(" and ");
    patch(choosers, ...labels.map(chooserOf));
    choosers.querySelectorAll("select").forEach((select, i) => (select.value = chosenOf(labels[i])));
    const open = isRefused ? labels.filter(({ column }) => !written.includes(column)) : [];
    const usual = open.filter((label) => label.hasHeldOut).map((label) => label.conditions[0]);
    if (usual.length !== 0) host.settle({ where: [...conditions(), ...usual] });
    return open.length === 0;
  }

  /** @param {string} refusal */
  const inItsWords = (refusal) => refusal.replace("--burn-in", '"Burn-in"').replace(/--where '(.*)'(, or keep them apart .*)?$/, `"${TITLE}": $1`);

  input.addEventListener("change", () => {
    written = input.value.trim();
    host.change({ where: written || null });
  });
  choosers.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLSelectElement)) return;
    const before = chosenOf(labels[[...choosers.children].indexOf(target)]);
    host.change({ where: before ? conditions().map((one) => one.replace(before, () => target.value)) : [...conditions(), target.value] });
  });
  return { field: make("label", {}, `${TITLE} `, input), choosers, draw, inItsWords };
}
