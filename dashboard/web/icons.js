// SVG line icons with a 24 by 24 viewBox.

const iconPaths = {
  weir: "M4 8h5c4 0 2 5 6 5h5M4 12h3c4 0 2 5 6 5h7",
  back: "M14.5 6l-6 6 6 6",
  forward: "M9.5 6l6 6-6 6",
  close: "M7 7l10 10M17 7L7 17",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14",
  exclude: "M12 4.5a7.5 7.5 0 100 15 7.5 7.5 0 000-15zM8.5 12h7",
  filter: "M4.5 7h15M7.5 12h9M10.5 17h3",
  help: "M12 3.5a8.5 8.5 0 100 17 8.5 8.5 0 000-17zM9.7 9.7c.3-2.6 4.6-2.6 4.6.1 0 1.6-2.3 1.7-2.3 3.4M12 16.3v.1",
  search: "M10.5 4.5a6 6 0 100 12 6 6 0 000-12zM15 15l4.5 4.5",
  theme: "M19.5 14A8 8 0 0110 4.5 8 8 0 1019.5 14z",
  zoomOut: "M10.5 4.5a6 6 0 100 12 6 6 0 000-12zM15 15l4.5 4.5M8 10.5h5",
};

/**
 * @param {keyof typeof iconPaths} name
 * @returns {SVGElement}
 */
export function createIcon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", iconPaths[name]);
  return svg;
}

/**
 * Returns the attributes of a control that has an icon and no visible text.
 * @param {string} label
 * @returns {import("./dom.js").Attributes}
 */
export function getIconAttributes(label) {
  return { class: "icon", title: label, "aria-label": label, "data-key": label };
}
