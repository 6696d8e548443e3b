// DOM helpers. Strings become text nodes and are never parsed as HTML, which
// prevents script injection from log content.

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * Creates an element. A function in attributes is added as a listener for the event
 * of that name. Undefined attributes, and false or undefined children, are omitted.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else if (value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...filterChildren(children));
  return element;
}

/**
 * Returns children without the false and undefined entries.
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function filterChildren(children) {
  return children.filter((child) => child !== false && child !== undefined);
}

/**
 * @param {string} id of an element in page.html
 * @returns {HTMLElement}
 */
export function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Replaces only the children of parent that differ, so that a live update preserves an open
 * menu or a text selection. If the focused element is replaced, the focus moves to the
 * element with the same data-key.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function updateChildren(parent, ...children) {
  const focusKey = document.activeElement?.getAttribute("data-key");
  const hadFocus = parent.contains(document.activeElement);
  const newNodes = filterChildren(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const oldNodes = [...parent.childNodes];
  newNodes.forEach((newNode, i) => {
    const oldNode = oldNodes[i];
    if (!oldNode) parent.append(newNode);
    else if (!oldNode.isEqualNode(newNode)) oldNode.replaceWith(newNode);
  });
  for (const oldNode of oldNodes.slice(newNodes.length)) oldNode.remove();
  if (focusKey && hadFocus && !parent.contains(document.activeElement)) {
    /** @type {HTMLElement | null} */ (parent.querySelector(`[data-key="${CSS.escape(focusKey)}"]`))?.focus({ preventScroll: true });
  }
}

/**
 * Sets the CSS variable --name and returns element. It uses the CSSOM because the content
 * security policy forbids style attributes.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {string} name
 * @param {string | number} value
 * @returns {E}
 */
export function setCSSVariable(element, name, value) {
  element.style.setProperty(`--${name}`, String(value));
  return element;
}

/**
 * @param {Attributes} attributes
 * @param {[value: string, label: string][]} options
 * @param {string} selectedValue
 * @param {(value: string) => void} [onChange]
 * @returns {HTMLSelectElement}
 */
export function createSelect(attributes, options, selectedValue, onChange) {
  const optionElements = options.map(([value, label]) => createElement("option", { value, selected: value === selectedValue }, label));
  const select = createElement("select", attributes, ...optionElements);
  select.addEventListener("change", () => onChange?.(select.value));
  return select;
}

/**
 * @param {string[]} headings
 * @returns {HTMLElement}
 */
export function createTableHead(headings) {
  const cells = headings.map((heading) => createElement("th", { scope: "col" }, heading));
  return createElement("thead", {}, createElement("tr", {}, ...cells));
}
