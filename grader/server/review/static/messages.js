// What the marker is told: a passing note that all is well, or a warning that stays.

import { $ } from "./dom.js";

export const OFFLINE = "The server does not answer, so nothing more can be saved. Start it again, and carry on here.";
let statusTimer;
export let openClash = null;

export function say(words) {
  $("#status").textContent = words;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => ($("#status").textContent = ""), 1000 + 50 * words.length);
}

// A clash has two ways out: `insist` saves this marker's change, and `giveWay` drops it.
export function warn(words, clash = null) {
  openClash = clash;
  $("#status").textContent = "";
  $("#alert").hidden = false;
  $("#alert p").textContent = words;
  $("#insist").hidden = !clash;
  $("#dismiss").firstChild.textContent = clash ? "Keep theirs " : "Close ";
  if (clash) $("#dismiss").focus();
}

export function closeWarning() {
  openClash = null;
  $("#alert").hidden = true;
}

export function dismiss() {
  openClash?.giveWay();
  closeWarning();
}
