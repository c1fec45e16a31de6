// The keys. A control names its own in `data-key`, and the rest are listed here.

import { hasClash, keepTheirs } from "./clashes.js";
import { commentOn, currentCriterion, openEditor, step } from "./cursor.js";
import { $, $$, isField } from "./dom.js";
import { pick } from "./earlier.js";
import { closeWarning } from "./messages.js";
import { lastVisit } from "./places.js";
import { finish, go, refresh, save, submit } from "./server.js";
import { inTurn, waitingTasks } from "./turns.js";

const DEFINITION = ":has(> code > .f)";
const currentRow = () => $("#code .row[data-current]");
const PAGE_KEYS = {
  ArrowDown: () => step(".criterion", 1),
  ArrowUp: () => step(".criterion", -1),
  j: () => step("#code .row", 1),
  k: () => step("#code .row", -1),
  J: () => step("#code .row", 1, DEFINITION),
  K: () => step("#code .row", -1, DEFINITION),
  c: () => commentOn(currentRow() ?? $("#code .row")),
  e: () => currentRow() && openEditor($(".editor", currentRow())),
};

function use(control) {
  if (control.matches("a")) return go(lastVisit(control.href));
  if (control.matches("summary")) return openEditor(control.parentElement);
  if (control.matches("textarea")) {
    control.focus();
    return control.setSelectionRange(control.value.length, control.value.length);
  }
  if (control.matches("input")) {
    control.focus();
    return control.select();
  }
  return control.form ? save(control.form, control) : control.click();
}

function pageKey(key) {
  if (key === "Escape") return hasClash() ? keepTheirs : closeWarning;
  if (hasClash()) {
    // It must be settled first. The rest of a sentence must not press a button of the page either.
    const isTyping = key.length === 1 || key === "Enter";
    return isTyping && !document.activeElement.closest(".clash") ? () => {} : null;
  }
  if ($("#code") && PAGE_KEYS[key]) return PAGE_KEYS[key];
  const isInReach = (control) => [null, currentCriterion()].includes(control.closest(".criterion"));
  const control = $$("[data-key]").find((each) => each.dataset.key === key && isInReach(each));
  return control && (() => use(control));
}

function fieldKey(field, key, shiftKey) {
  const form = field.form;
  if (key === "Escape" && hasClash(form)) return () => keepTheirs(form);
  if (key === "Escape") {
    return () => {
      closeWarning();
      finish(form);
      return refresh();
    };
  }
  if (key === "Enter" && !shiftKey && !field.matches("select")) {
    return () => {
      const next = $$("input:not([type=hidden]), textarea", form).find((each) => each !== field && !each.value);
      if (next) return next.focus();
      field.blur();
      if ("autosave" in form.dataset && !form.dataset.seen) return finish(form);
      return submit(form);
    };
  }
  const picked = $(".earlier .picked", form);
  if (key === "ArrowDown" && field.matches("textarea") && field.selectionEnd === field.value.length) {
    const next = picked ? picked.nextElementSibling : $(".earlier li", form);
    return next && (() => pick(next));
  }
  if (key === "ArrowUp" && picked?.previousElementSibling) return () => pick(picked.previousElementSibling);
  return null;
}

// What a key would do just now, or nothing if it is the browser's own.
function actionFor(key, shiftKey) {
  const focused = document.activeElement;
  return isField(focused) ? fieldKey(focused, key, shiftKey) : pageKey(key);
}

// A key that was typed ahead may turn out to belong in a box that has opened since.
function replay(key, shiftKey) {
  const action = actionFor(key, shiftKey);
  const field = document.activeElement;
  if (action) return action();
  if (!field.matches("textarea, input")) return;
  if (key === "Backspace") document.execCommand("delete");
  else if (key === "Enter") document.execCommand("insertLineBreak");
  else if (key.length === 1) document.execCommand("insertText", false, key);
}

let waitingKeys = 0;

export function onKey(event) {
  const isShortcut = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.isComposing || (event.key === "Escape" && $("#keys:popover-open"))) return;
  const { key, shiftKey } = event;
  const canWait = key.length === 1 || /^(Enter|Escape|Backspace|Arrow)/.test(key);
  const isAhead = canWait && (waitingKeys > 0 || (waitingTasks > 0 && event.target === document.body));
  if (!isAhead && !actionFor(key, shiftKey)) return;
  event.preventDefault();
  if (event.repeat && /^[\dnu]$/.test(key) && !isField(event.target)) return;
  waitingKeys += 1;
  inTurn(() => replay(key, shiftKey), () => (waitingKeys -= 1));
}
