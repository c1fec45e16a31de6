// The question that a marker is asked when another has changed the same thing first.
// It never takes the focus, so that nothing which is being typed can answer it.

import { $ } from "./dom.js";

const waiting = new Map(); // for each form whose change is not saved: its prompt and its answers

export const hasClash = (form) => (form ? waiting.has(form) : waiting.size > 0);

// `answers` has a function for each button that is to be offered, under that button's name.
export function ask(form, { problem, theirs }, answers) {
  const prompt = waiting.get(form)?.prompt ?? $("#new-clash").content.firstElementChild.cloneNode(true);
  waiting.set(form, { prompt, answers });
  $("p", prompt).textContent = `Not saved. ${problem}`;
  $("dl", prompt).hidden = !$("textarea", form);
  $(".theirs", prompt).textContent = theirs || "Nothing";
  showMine(form);
  for (const button of prompt.querySelectorAll("button")) button.hidden = !answers[button.name];
  $("#status").textContent = "";
  if (!prompt.isConnected) $("#warnings").append(prompt);
}

export function showMine(form) {
  if (hasClash(form)) $(".mine", waiting.get(form).prompt).textContent = $("textarea", form)?.value ?? "";
}

export function settle(form) {
  waiting.get(form)?.prompt.remove();
  waiting.delete(form);
}

export function answerWith(button) {
  const clash = [...waiting.values()].find(({ prompt }) => prompt.contains(button));
  return clash?.answers[button.name]();
}

export const keepTheirs = (form = [...waiting.keys()][0]) => waiting.get(form).answers.theirs();
