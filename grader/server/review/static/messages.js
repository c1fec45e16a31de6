// What the marker is told: a passing note that all is well, or a warning that stays.

import { $ } from "./dom.js";

export const OFFLINE = "The server does not answer, so nothing more can be saved. Start it again, and carry on here.";
let statusTimer;

export function say(words) {
  $("#status").textContent = words;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => ($("#status").textContent = ""), 1000 + 50 * words.length);
}

export function warn(words) {
  $("#status").textContent = "";
  $("#alert").hidden = false;
  $("#alert p").textContent = words;
}

export function closeWarning() {
  $("#alert").hidden = true;
}
