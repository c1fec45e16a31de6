// Earlier comments, offered under a comment box.

import { $, page } from "./dom.js";
import { noteTyping } from "./server.js";
import { request } from "./turns.js";

export async function offerEarlier(box) {
  const url = new URL(page().dataset.earlier, location.href);
  const typed = box.value;
  url.searchParams.set("q", typed.slice(0, 200));
  const response = await request(url).catch(() => null);
  const texts = response?.ok ? await response.json() : [];
  if (box !== document.activeElement || box.value !== typed) return;
  const list = Object.assign(document.createElement("ul"), { className: "earlier" });
  list.dataset.local = "";
  list.setAttribute("aria-label", "Earlier comments");
  for (const text of texts.filter((text) => text !== typed)) {
    list.append(Object.assign(document.createElement("li"), { textContent: text }));
  }
  $(".earlier")?.remove();
  if (list.children.length) box.after(list);
}

export function pick(item) {
  const box = $("textarea", item.closest("form"));
  $(".earlier .picked")?.classList.remove("picked");
  item.classList.add("picked");
  box.value = item.textContent;
  noteTyping(box.form);
}
