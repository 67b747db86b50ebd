// Asking the program. A view is its options, named as on the command line.

/**
 * @typedef {{name: string, kind: "directory" | "value" | "file"}} Entry
 * @typedef {{root: string, kind: Entry["kind"], type?: string, shape?: number[], forms: string[], isFile: boolean,
 *            text?: string, isText?: boolean, isCut?: boolean, hasMore?: boolean, image?: string, size?: number,
 *            problem?: string, runs?: number, isTable?: boolean, isStat?: boolean, levels?: string[],
 *            meta: [string, string][], queries: Record<string, Record<string, unknown> | null>,
 *            warnings: string[]}} About
 * @typedef {{name: string, text: boolean, sortable: boolean}} Field
 * @typedef {{command: string, example: string, warnings: string[]}} Facts
 * @typedef {Facts & {total: number, first: number, fields: Field[], allFields: number, cells: string[][],
 *                    columns: string[], asked: string[], hidden: string[], names: string[]}} Rows
 * @typedef {Facts & {svg: string, columns: {name: string, drawn: boolean}[], names: string[], rows: number,
 *                    byRow: boolean, logX: boolean}} Picture
 * @typedef {Facts & {fields: Field[], allFields: number, cells: string[][], chosen: boolean[], total: number,
 *                    keys: string[], groups: string[], tables: string[], table: string, globs: string[],
 *                    with: string[], by: string, states: string[], problems: string[][], tableless: string[],
 *                    values: {column: string, chosen: string, choices: string[][]}[], rank: string, better: string,
 *                    noneFinished: boolean}} Runs
 * @typedef {{fields: (Field & {label: string})[], cells: string[][], best: number[], command: string,
 *            notes: string[]}} Ranking
 * @typedef {{column: string, conditions: string[], hasHeldOut: boolean}} Label
 * @typedef {{version: string, list: {entries: Entry[], total: number}, node: About, peers: string[], rows: Rows,
 *            runs: Runs, ranking: Ranking, labels: {labels: Label[]}, plot: Picture, probe: string[]}} Answers
 * @typedef {Record<string, string | string[] | null>} Changes
 */

/**
 * What the frame gives a table, a plot or a list of metadata.
 * @typedef {object} Host
 * @property {() => URLSearchParams} options
 * @property {(changes: Changes) => Promise<void>} change Also refreshes.
 * @property {(changes: Changes) => void} settle The same for what the program has chosen, which is no step for Back.
 * @property {() => void} refresh
 * @property {(options: URLSearchParams) => void} open Shows another view in a tab of its own.
 * @property {Record<string, number>} memory Lasts while other views are shown, as for how far this one is scrolled.
 *
 * @typedef {Partial<Facts> & {failed?: boolean, fit?: () => Promise<void>}} Drawn With `failed`, there is nothing to download.
 *   `fit` is called once the notes around the body have taken their room.
 * @typedef {{element: HTMLElement, draw: () => Promise<Drawn>}} Body
 */

/**
 * A copy of `options` with `changes`; null removes one.
 * @param {URLSearchParams} options
 * @param {Changes} changes
 */
export function changed(options, changes) {
  const copy = new URLSearchParams(options);
  for (const [name, values] of Object.entries(changes)) {
    copy.delete(name);
    for (const value of [values ?? []].flat()) copy.append(name, value);
  }
  return copy;
}

/**
 * The version of the data that a view shows. Its questions are answered from that, so scrolling reads nothing again.
 * @type {WeakMap<URLSearchParams, string>}
 */
export const versions = new WeakMap();

/** @type {Map<string, number>} */
const pauses = new Map();

/**
 * The milliseconds that the program has asked for, in all, before these questions are repeated.
 * @param {string[]} questions
 */
export function pausesFor(questions) {
  return questions.reduce((sum, question) => sum + (pauses.get(question) ?? 0), 0);
}

/**
 * @param {string} question
 * @param {string} address
 * @param {RequestInit} how
 */
async function request(question, address, how = {}) {
  const response = await fetch(address, how).catch(() => {
    throw new Error("datafs browse does not answer. Has it been stopped?");
  });
  pauses.set(question, pausesFor([question]) + Number(response.headers.get("Datafs-Pause")));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * The same view, in options that fit in a request. The program keeps long ones, and gives a number for them.
 * @param {URLSearchParams} options
 */
export async function shortened(options) {
  const LONGEST = 4000;
  if (String(options).length <= LONGEST) return options;
  const response = await request("long-view", "long-view", { method: "POST", body: JSON.stringify([...options]) });
  return new URLSearchParams({ "long-view": await response.text() });
}

/**
 * @template {keyof Answers} K
 * @param {K} question
 * @param {URLSearchParams} options
 * @param {Changes} more
 * @returns {Promise<Answers[K]>}
 */
export async function ask(question, options, more = {}) {
  const version = question === "version" ? null : (versions.get(options) ?? null);
  const others = changed(options, Object.fromEntries(Object.keys(more).map((name) => [name, null])));
  const asked = changed(await shortened(others), { ...more, version });
  return (await request(question, `${question}?${asked}`)).json();
}

/**
 * A column's name as a list of names takes it.
 * @param {string} name
 */
export function quoted(name) {
  return /[,`]|\[[^\]]*$|^[-\s]|\s$/.test(name) ? `\`${name.replaceAll("`", "``")}\`` : name;
}

/**
 * Runs `work` one call at a time. Calls made meanwhile become one more run.
 * @param {() => Promise<void>} work
 */
export function inTurn(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/**
 * Repeats `work` about once a second while the page is seen, and more rarely if it is slow, until it returns false.
 * @param {keyof Answers} question The one that it asks each time.
 * @param {() => Promise<boolean>} work
 */
export async function poll(question, work) {
  for (let pause = 1000; ; ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const [start, earlier] = [performance.now(), pausesFor([question])];
    if (!(await work())) return;
    pause = Math.max(1000, 3 * (performance.now() - start), pausesFor([question]) - earlier);
  }
}
