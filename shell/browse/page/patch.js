// Bringing elements up to date. What has not changed stays, and so keeps its scroll, its selected text and its focus.

/** @param {Node} node */
const isInUse = (node) => node.contains(document.activeElement) || node.contains(getSelection()?.anchorNode ?? null);

/**
 * Makes these nodes the children, in this order. A node that is in use is not moved; the others move around it.
 * @param {Element} parent
 * @param {ChildNode[]} nodes
 */
export function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node !== next && node.parentNode === parent && isInUse(node)) next = node;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Only from where they differ, so that a selection in a growing text lasts.
 * @param {Text} node
 * @param {string} text
 */
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  let same = 0;
  while (same < old.length && old[same] === text[same]) ++same;
  node.replaceData(same, old.length - same, text.slice(same));
}

/**
 * @param {Element} element
 * @param {Element} model
 */
function patchElement(element, model) {
  if (element.isEqualNode(model)) return;
  for (const name of element.getAttributeNames()) if (!model.hasAttribute(name)) element.removeAttribute(name);
  for (const { name, value } of model.attributes) if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  patchChildren(element, [...model.childNodes]);
}

/** @param {ChildNode} node */
const keyOf = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;

/**
 * @param {Element} parent
 * @param {ChildNode[]} models
 */
function patchChildren(parent, models) {
  /** @type {Map<string, ChildNode[]>} The first of each key is last. */
  const spare = new Map();
  for (let child = parent.lastChild; child; child = child.previousSibling) {
    const alike = spare.get(keyOf(child)) ?? [];
    alike.push(child);
    spare.set(keyOf(child), alike);
  }
  const nodes = models.map((model) => {
    const node = spare.get(keyOf(model))?.pop();
    if (node instanceof Element && model instanceof Element) patchElement(node, model);
    if (node instanceof Text && model instanceof Text) patchText(node, model.data);
    return node ?? model;
  });
  arrange(parent, nodes);
}

/**
 * As `replaceChildren`, but a child stays and takes the looks of the new one that has its tag and its `data-key`.
 * It keeps its own listeners, so elements that act differently need different keys.
 * @param {Element} parent
 * @param {(ChildNode | string)[]} children
 */
export function patch(parent, ...children) {
  const models = children.filter((child) => child !== "").map((child) => (typeof child === "string" ? new Text(child) : child));
  patchChildren(parent, models);
}
