// The criterion and the line that keys act on, and the editors that open there.

import { $, $$ } from "./dom.js";

export const currentCriterion = () => $(".criterion[data-current]");

export function makeCurrent(element, block = "nearest") {
  if (!element) return;
  $(`.${element.classList[0]}[data-current]`)?.removeAttribute("data-current");
  element.setAttribute("data-current", "");
  if (element.closest(".pane").scrollHeight > element.closest(".pane").clientHeight || element.matches(".row")) {
    element.scrollIntoView({ block });
  }
}

// Move to the next or previous element of a kind, counting only those that match `stop`.
export function step(kind, direction, stop = "*") {
  const all = direction > 0 ? $$(kind) : $$(kind).reverse();
  const at = all.findIndex((element) => "current" in element.dataset);
  makeCurrent(all.slice(at + 1).find((element) => element.matches(stop)));
}

export function commentOn(row) {
  if (!row) return;
  makeCurrent(row);
  if (!$(":scope > form", row)) {
    const form = $("#new-comment").content.firstElementChild.cloneNode(true);
    const { on, file, line, text } = form.elements;
    [on.value, file.value, line.value] = row.id.split("-");
    text.placeholder = text.ariaLabel = `Comment on this ${on.value}`;
    row.append(form);
  }
  $(":scope > form textarea", row).focus();
}

export function openEditor(editor) {
  if (!editor) return;
  editor.open = true;
  const field = $("textarea, input:not([type=hidden])", editor);
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

export function arrive() {
  makeCurrent($(".criterion[data-unmarked]") ?? $(".criterion"));
  $$(".pair .pane").forEach((pane) => $(".alike", pane)?.scrollIntoView({ block: "nearest" }));
}
