// Keys and clicks take turns, so that each acts on the page that the one before it left.

import { OFFLINE, warn } from "./messages.js";

const PATIENCE = 120000; // milliseconds; running a submission again can take a while

let queue = Promise.resolve();
export let waitingTasks = 0;
let failures = 0;

// Ends a task once the marker has been told why.
export class Refused extends Error {}

export function inTurn(task, whenOver = () => {}) {
  const failuresBefore = failures;
  waitingTasks += 1;
  document.body.setAttribute("aria-busy", "true");
  queue = queue
    .then(() => failures === failuresBefore && task()) // keys typed ahead of a failure are dropped
    .catch((error) => {
      failures += 1;
      if (!(error instanceof Refused)) warn(OFFLINE);
    })
    .finally(() => {
      waitingTasks -= 1;
      if (!waitingTasks) document.body.removeAttribute("aria-busy");
      whenOver();
    });
}

export const request = (url, options) => fetch(url, { ...options, signal: AbortSignal.timeout(PATIENCE) });
