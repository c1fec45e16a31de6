// The server renders every page, and every change is an ordinary form. These scripts send those
// forms, bring the page up to date without disturbing what is being typed, and add the keys.

import { answerWith, hasClash, showMine } from "./clashes.js";
import { arrive, commentOn, makeCurrent, openEditor } from "./cursor.js";
import { $, UNSAVED } from "./dom.js";
import { offerEarlier, pick } from "./earlier.js";
import { onKey } from "./keys.js";
import { closeWarning } from "./messages.js";
import { lastVisit } from "./places.js";
import { finish, go, noteTyping, pulse, save, submit } from "./server.js";
import { inTurn } from "./turns.js";

const PULSE = 3000; // milliseconds between asking whether anything has changed

function onClick(event) {
  const hit = (selector) => event.target.closest(selector);
  // The second click of a double click would take back what the first did.
  if (event.detail > 1 && hit("button, a, summary")) return event.preventDefault();
  if (hit(".criterion")) makeCurrent(hit(".criterion"));
  if (hit("#dismiss")) closeWarning();
  else if (hit(".clash button")) inTurn(() => answerWith(hit("button")));
  else if (hit("[data-cancel]")) finish(hit("form"));
  else if (hit("[data-line]")) makeCurrent(document.getElementById(hit("[data-line]").dataset.line), "start");
  else if (hit("#code .gutter")) commentOn(hit(".row"));
  else if (hit("#code .row")) makeCurrent(hit(".row"));
  if (hit(".editor:not([open]) > summary")) {
    event.preventDefault();
    openEditor(hit(".editor"));
  }
  if (hit("a[href]:not([target])") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const url = hit("a").href;
    inTurn(() => go(lastVisit(url)));
  }
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
const beingSent = new Set();
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (beingSent.has(form)) return;
  beingSent.add(form);
  inTurn(() => submit(form, event.submitter), () => beingSent.delete(form));
});
document.addEventListener("input", ({ target }) => {
  noteTyping(target.form);
  showMine(target.form);
  if (target.matches("textarea")) offerEarlier(target);
});
document.addEventListener("focusin", ({ target }) => {
  if (target.matches("textarea")) offerEarlier(target);
});
document.addEventListener("focusout", ({ target, relatedTarget }) => {
  const form = target.form;
  if (!form || form.contains(relatedTarget) || !document.hasFocus()) return;
  if (!isPointerDown) $(".earlier", form)?.remove();
  const isLeftUnsaved = () => form.dataset.seen && !form.contains(document.activeElement) && !hasClash(form);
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
history.scrollRestoration = "manual";
setInterval(pulse, PULSE);
arrive();
