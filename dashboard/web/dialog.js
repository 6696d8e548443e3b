// Modal dialogs. The browser traps the focus in a dialog and closes it on Escape.

import { createElement } from "./dom.js";
import { createIcon, getIconAttributes } from "./icons.js";
import { messages } from "./messages.js";

/**
 * Opens a modal dialog. It also closes on a click on its backdrop, and when the URL fragment changes.
 * @param {string} className
 * @param {string} title
 * @param {import("./dom.js").Child[]} content
 * @returns {HTMLDialogElement}
 */
export function openDialog(className, title, ...content) {
  const closeDialog = () => dialog.close();
  const closeButton = createElement("button", { ...getIconAttributes(messages.close), click: closeDialog }, createIcon("close"));
  const header = createElement("header", {}, createElement("h2", {}, title), closeButton);
  const dialog = createElement("dialog", { class: className, "aria-label": title }, createElement("div", {}, header, ...content));
  dialog.addEventListener("mousedown", (event) => {
    if (event.target === dialog) closeDialog(); // the target of an event on the backdrop is the dialog
  });
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", closeDialog);
    dialog.remove();
  });
  addEventListener("hashchange", closeDialog);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function getErrorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Marks the clicked button as busy while operation is pending, and opens an error dialog if it rejects.
 * @param {Event} clickEvent
 * @param {Promise<unknown>} operation
 * @returns {Promise<void>}
 */
export async function showBusyState(clickEvent, operation) {
  const button = /** @type {HTMLElement} */ (clickEvent.currentTarget);
  button.ariaBusy = "true";
  try {
    await operation;
  } catch (error) {
    openDialog("small", button.title, createElement("p", {}, getErrorMessage(error)));
  } finally {
    button.ariaBusy = null;
  }
}
