// Builds the page from elements and text nodes alone, so outside text stays text.

const hidden = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/**
 * Shows control, bidirectional and invisible characters instead of obeying them.
 * @param {string} text
 * @returns {string}
 */
export const visible = (text) =>
  text.replaceAll("\r\n", "\n").replace(hidden, (char) => `\\u{${char.codePointAt(0).toString(16)}}`);

/** @typedef {Node | string | number | false | null | undefined | Child[]} Child */

/**
 * Makes an element. The tag may end in classes, as in "td.number".
 * @param {string} tag
 * @param {Record<string, any>} attributes with on… for handlers and --… for CSS variables
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value != null && value !== false) element.setAttribute(key, visible(String(value)));
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child || child === 0) element.append(visible(String(child)));
  }
  return element;
}

/**
 * Gives parent these children, keeping the nodes that it can, so that focus and
 * selected text survive a live update. Elements with a data-key are matched by it.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function patch(parent, children) {
  const identity = (node, index) => `${node.nodeName} ${node.dataset?.key ?? `#${index}`}`;
  const wanted = new Set(children.map(identity));
  const old = new Map([...parent.childNodes].map((node, index) => [identity(node, index), node]));
  for (const [id, node] of old) if (!wanted.has(id)) node.remove();
  children.forEach((fresh, index) => {
    const node = old.get(identity(fresh, index)) ?? fresh;
    old.delete(identity(fresh, index));
    if (node !== parent.childNodes[index]) parent.insertBefore(node, parent.childNodes[index] ?? null);
    if (node !== fresh) update(node, fresh);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove(); // those whose key was there twice
}

/**
 * @param {Node} node
 * @param {Node} fresh of the same kind
 */
function update(node, fresh) {
  if (node instanceof Text) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (name === "style") node.style.cssText = value; // the content policy forbids setting the attribute
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  node.onclick = fresh.onclick;
  patch(node, [...fresh.childNodes]);
}
