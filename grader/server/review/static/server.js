// Fetching pages and sending forms.

import { arrive, currentCriterion, step } from "./cursor.js";
import { $, $$, UNSAVED, isField, isOwn, morph, page } from "./dom.js";
import { OFFLINE, closeWarning, say, warn } from "./messages.js";
import { Refused, inTurn, request, waitingTasks } from "./turns.js";

let shownUrl = location.href;

async function fetchPage(url) {
  const response = await request(url);
  const text = await response.text();
  if (!response.headers.get("Content-Type").startsWith("text/html")) {
    warn(text);
    throw new Refused();
  }
  return [new DOMParser().parseFromString(text, "text/html"), response];
}

export async function refresh() {
  const [fresh, response] = await fetchPage(shownUrl);
  if (response.ok || $("#problem")) morph(page(), $("#page", fresh));
  else warn($("#problem .text", fresh).textContent);
  if (!currentCriterion()) arrive();
}

async function saveBeforeLeaving() {
  for (const form of $$(`${UNSAVED}[data-autosave]`)) await save(form);
  if ($(UNSAVED) && !confirm("Leave without saving what you have typed?")) throw new Refused();
}

export async function go(url, { isNew = true } = {}) {
  await saveBeforeLeaving();
  const slow = setTimeout(() => ($("#status").textContent = "Loading…"), 400);
  const [fresh, response] = await fetchPage(url).finally(() => clearTimeout(slow));
  if ($("#status").textContent === "Loading…") say("");
  shownUrl = response.url;
  if (isNew) history.pushState(null, "", shownUrl);
  page().replaceWith($("#page", fresh));
  document.title = fresh.title;
  scrollTo(0, 0);
  closeWarning();
  arrive();
}

export async function pulse() {
  if (waitingTasks) return;
  const response = await request(page().dataset.pulse).catch(() => null);
  if (!response) return warn(OFFLINE);
  if ($("#alert p").textContent === OFFLINE) closeWarning();
  const stamp = response.ok ? (await response.json()).stamp : null;
  if (stamp !== page().dataset.stamp) inTurn(refresh);
}

export function noteTyping(form) {
  if (form.method !== "post") return;
  form.dataset.seen ??= page().dataset.seen;
  form.dataset.code ??= page().dataset.code;
}

const contentOf = (form) => String(new URLSearchParams(new FormData(form)));

export function finish(form) {
  delete form.dataset.seen;
  delete form.dataset.code;
  if (form.contains(document.activeElement)) document.activeElement.blur();
  form.reset();
  form.closest(".editor")?.removeAttribute("open");
  if (isOwn(form)) form.remove();
}

export async function save(form, submitter = null) {
  if (!form.isConnected) return;
  const body = new URLSearchParams(new FormData(form, submitter));
  body.set("seen", form.dataset.seen ?? page().dataset.seen);
  body.set("code", form.dataset.code ?? page().dataset.code);
  await send(form, form.getAttribute("action"), body);
}

async function send(form, url, body) {
  const sent = contentOf(form);
  const response = await request(url, { method: "POST", body });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = isJson ? await response.json() : { problem: await response.text() };
  const isTypedIn = $("textarea, input:not([type=hidden])", form);
  const hasMoreTyping = contentOf(form) !== sent;
  if (response.ok && isTypedIn && !hasMoreTyping) finish(form);
  if (response.ok) closeWarning();
  if (isJson) await refresh();
  if (form.dataset.seen && !answer.clash) form.dataset.code = page().dataset.code;
  if (response.ok) {
    if (form.dataset.seen) form.dataset.seen = page().dataset.seen;
    if ("advance" in form.dataset && form.closest("[data-current]")) step(".criterion", 1);
    return say(answer.saved);
  }
  if (answer.clash && !body.has("change")) {
    body.set("seen", answer.clash);
    const giveWay = () => {
      finish(form);
      inTurn(refresh);
    };
    warn(`Not saved. ${answer.problem}`, { insist: () => send(form, url, body), giveWay });
  } else {
    warn(`Not saved. ${answer.problem}`);
    if (!isField(document.activeElement)) $("textarea, input:not([type=hidden])", form)?.focus();
  }
  throw new Refused();
}

export function submit(form, submitter = null) {
  if (form.method === "post") return save(form, submitter);
  const url = new URL(form.action);
  new FormData(form).forEach((value, name) => url.searchParams.set(name, value));
  return go(url);
}
