// The runs that went wrong, counted and named.
import { button, make } from "./dom.js";

const MOST_NAMED = 8;

/**
 * @param {(run: string, kind: string) => void} open
 */
export function problemList(open) {
  const element = make("div", { class: "problems", role: "region", "aria-label": "Runs that went wrong", hidden: "" });
  let shown = "";

  /**
   * @param {string} kind
   * @param {string[][]} problems
   */
  function ofKind(kind, problems) {
    const links = problems.map(([run, , reason]) =>
      make("span", {}, button(run, () => open(run, kind), { class: "link" }), reason && make("small", { title: reason }, reason)),
    );
    const rest = links.splice(MOST_NAMED);
    const more = button(`and ${rest.length} more`, () => more.replaceWith(...rest), { class: "link" });
    return make("p", { "data-kind": kind }, make("b", {}, `${problems.length} ${kind}`), ...links, ...(rest.length === 0 ? [] : [more]));
  }

  /** @param {import("./api.js").Runs} runs */
  function show({ problems, total }) {
    if (shown === JSON.stringify([problems, total])) return;
    shown = JSON.stringify([problems, total]);
    element.hidden = problems.length === 0;
    const kinds = [...new Set(problems.map(([, kind]) => kind))].sort();
    element.replaceChildren(
      make("strong", {}, `${problems.length} of ${total} runs went wrong`),
      ...kinds.map((kind) => ofKind(kind, problems.filter((problem) => problem[1] === kind))),
    );
  }
  return { element, show };
}
