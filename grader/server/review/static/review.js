// The server renders every page, and every change is an ordinary form. These scripts send those
// forms, bring the page up to date without disturbing what is being typed, and add the keys.

import { arrive, commentOn, makeCurrent, openEditor } from "./cursor.js";
import { $, UNSAVED } from "./dom.js";
import { offerEarlier, pick } from "./earlier.js";
import { onKey } from "./keys.js";
import { dismiss, openClash } from "./messages.js";
import { finish, go, noteTyping, pulse, save, submit } from "./server.js";
import { inTurn } from "./turns.js";

const PULSE = 3000; // milliseconds between asking whether anything has changed

function onClick(event) {
  const hit = (selector) => event.target.closest(selector);
  if (hit(".criterion")) makeCurrent(hit(".criterion"));
  if (hit("#dismiss")) dismiss();
  else if (hit("#insist")) inTurn(openClash.insist);
  else if (hit("[data-cancel]")) finish(hit("form"));
  else if (hit("[data-line]")) makeCurrent(document.getElementById(hit("[data-line]").dataset.line), "start");
  else if (hit("#code .gutter")) commentOn(hit(".row"));
  else if (hit("#code .row")) makeCurrent(hit(".row"));
  if (hit(".editor:not([open]) > summary")) {
    event.preventDefault();
    openEditor(hit(".editor"));
  }
  if (hit("a[href]") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const url = hit("a").href;
    inTurn(() => go(url));
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
document.addEventListener("submit", (event) => {
  event.preventDefault();
  inTurn(() => submit(event.target, event.submitter));
});
document.addEventListener("input", ({ target }) => {
  noteTyping(target.form);
  if (target.matches("textarea")) offerEarlier(target);
});
document.addEventListener("focusin", ({ target }) => {
  if (target.matches("textarea")) offerEarlier(target);
});
document.addEventListener("focusout", ({ target, relatedTarget }) => {
  const form = target.form;
  if (!form || form.contains(relatedTarget) || !document.hasFocus()) return;
  if (!isPointerDown) $(".earlier", form)?.remove();
  const isLeftUnsaved = () => form.dataset.seen && !form.contains(document.activeElement) && !openClash;
  if ("autosave" in form.dataset) inTurn(() => isLeftUnsaved() && save(form));
});

// The list of earlier comments stays until a click ends, or what lies below it would jump away.
let isPointerDown = false;
document.addEventListener("mousedown", (event) => {
  isPointerDown = true;
  const item = event.target.closest(".earlier li");
  if (item) pick(item);
  if (item || event.target.closest("[data-autosave] button")) event.preventDefault(); // keep the focus
});
document.addEventListener("mouseup", () => {
  isPointerDown = false;
  setTimeout(() => $("form:not(:focus-within) .earlier")?.remove());
});
addEventListener("popstate", () => inTurn(() => go(location.href, { isNew: false })));
addEventListener("beforeunload", (event) => $(UNSAVED) && event.preventDefault());
setInterval(pulse, PULSE);
arrive();
