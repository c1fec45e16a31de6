// Fetching pages and sending forms.

import { ask, hasClash, settle } from "./clashes.js";
import { arrive, currentCriterion, step } from "./cursor.js";
import { $, $$, UNSAVED, isField, isOwn, morph, page } from "./dom.js";
import { OFFLINE, closeWarning, say, warn } from "./messages.js";
import { notePlace, returnToPlace } from "./places.js";
import { Refused, inTurn, request, waitingTasks } from "./turns.js";

const TYPED_IN = "textarea, input:not([type=hidden]), select";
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

// A regrade must not move the code from under a comment that is being typed on it.
function mustWaitForComment(fresh) {
  if ($("#page", fresh).dataset.code === page().dataset.code) return false;
  if ($(`#code :is(${UNSAVED}, form:has(textarea:focus))`)) return true;
  $$("#code form[data-local]").forEach(finish);
  return false;
}

export async function refresh() {
  const [fresh, response] = await fetchPage(shownUrl);
  if (response.ok && mustWaitForComment(fresh)) return say("New work has come in. It will show once your comment is saved.");
  if (response.ok || $("#problem")) morph(page(), $("#page", fresh));
  else warn($("#problem .text", fresh).textContent);
  if (!currentCriterion()) arrive();
}

async function saveBeforeLeaving() {
  if (hasClash()) throw new Refused(); // its prompt is showing, and must be answered first
  for (const form of $$(`${UNSAVED}[data-autosave]`)) await save(form);
  if ($(UNSAVED) && !confirm("Leave without saving what you have typed?")) throw new Refused();
}

export async function go(url, { isNew = true } = {}) {
  await saveBeforeLeaving();
  const slow = setTimeout(() => ($("#status").textContent = "Loading…"), 400);
  const [fresh, response] = await fetchPage(url).finally(() => clearTimeout(slow));
  if ($("#status").textContent === "Loading…") say("");
  notePlace(shownUrl);
  shownUrl = response.url;
  if (isNew) history.pushState(null, "", shownUrl);
  page().replaceWith($("#page", fresh));
  document.title = fresh.title;
  returnToPlace(shownUrl);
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
  settle(form);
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

// The ways out of a clash. Text is read again, as typing may have gone on. A button's form is sent
// as it was, since the page has by now been brought up to date with the other marker's change.
function answersTo(clash, form, url, body) {
  const again = (more) => {
    const fields = { ...Object.fromEntries(body), ...more };
    for (const field of $$(TYPED_IN, form)) fields[field.name] = field.value;
    return send(form, url, new URLSearchParams(fields));
  };
  const theirs = () => {
    if ($("textarea", form)?.value.trim()) return again({ gives_way: 1 });
    finish(form);
    return refresh();
  };
  const both = body.get("applies") === "1" && (() => again({ seen: clash }));
  return { mine: () => again({ overrules: clash }), both, theirs };
}

async function send(form, url, body) {
  const sent = contentOf(form);
  const response = await request(url, { method: "POST", body });
  const isJson = response.headers.get("Content-Type") === "application/json";
  const answer = isJson ? await response.json() : { problem: await response.text() };
  const hasMoreTyping = contentOf(form) !== sent;
  if (!answer.clash) settle(form);
  if (response.ok && $(TYPED_IN, form) && !hasMoreTyping) finish(form);
  if (response.ok) closeWarning();
  if (isJson) await refresh();
  if (form.dataset.seen && !answer.clash) form.dataset.code = page().dataset.code;
  if (response.ok) {
    if (form.dataset.seen) form.dataset.seen = page().dataset.seen;
    if ("advance" in form.dataset && form.closest("[data-current]")) step(".criterion", 1);
    return say(answer.saved);
  }
  if (answer.clash && !body.has("change")) {
    ask(form, answer, answersTo(answer.clash, form, url, body));
  } else {
    warn(`Not saved. ${answer.problem}`);
    if (!isField(document.activeElement)) $(TYPED_IN, form)?.focus();
  }
  throw new Refused();
}

export function submit(form, submitter = null) {
  if (form.method === "post") return save(form, submitter);
  const url = new URL(form.action);
  new FormData(form).forEach((value, name) => url.searchParams.set(name, value));
  return go(url);
}
