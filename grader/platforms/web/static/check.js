// The page itself: it takes the student's files, hands them to the judge's thread, and shows what
// comes back. Python never runs on this thread, so the page always answers.
"use strict";

const MOST_BYTES = 200 * 2 ** 20;
const MOST_FILES = 5000;
const LITTER = /^(\..*|__pycache__|venv|node_modules)$/; // folders that are not worth reading
const byId = (id) => document.getElementById(id);

class Refusal extends Error {} // its message is for the student

// What the page holds

async function unpacked(element) {
  const text = element.textContent;
  const bytes = Uint8Array.fromBase64?.(text) ?? Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function kitFile(name) {
  const elements = [...document.querySelectorAll("script[data-file]")];
  return unpacked(elements.find((element) => element.dataset.file === name));
}

async function readStart() {
  const part = (name) => {
    const element = document.querySelector(`script[data-part="${name}"]`);
    return element ? unpacked(element) : undefined;
  };
  const { kit: kitName, doubted } = byId("page").dataset;
  const [wasm, stdlib, library, snapshot, info, script, kit] = await Promise.all([
    part("wasm").then(WebAssembly.compile),
    ...["stdlib", "library", "snapshot", "info", "script"].map(part),
    kitFile(kitName),
  ]);
  if (!script) throw new Error("the file is cut short"); // that part comes last
  const image = { wasm, stdlib, library, snapshot, info: JSON.parse(new TextDecoder().decode(info)) };
  return { role: "judge", image, kit, doubted, script: new Blob([script], { type: "text/javascript" }) };
}

async function offerDownloads() {
  for (const link of document.querySelectorAll("a[data-file]")) {
    const content = await kitFile(link.dataset.file);
    link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  }
}

// The student's work. A source is a function that reads it anew, and gives [path, File] for each.

function filesSource(files) {
  return async () => files.map((file) => [file.name, file]);
}

// A handle, unlike a File, can be read again after its file has been saved.
function handlesSource(handles) {
  async function walk(handle, path, found) {
    if (found.length > MOST_FILES) return;
    if (handle.kind === "file") {
      found.push([path, await handle.getFile()]);
      return;
    }
    for await (const child of handle.values()) {
      if (child.kind === "file" || !LITTER.test(child.name)) await walk(child, `${path}/${child.name}`, found);
    }
  }
  return async () => {
    const found = [];
    for (const handle of handles) await walk(handle, handle.name, found);
    return found;
  };
}

function pastedSource() {
  const name = byId("main-file").textContent.replace(/\.ipynb$/, ".py");
  return async () => [[name, new Blob([byId("pasted").value])]];
}

async function droppedSource(transfer) {
  const files = [...transfer.files];
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const handles = await Promise.all(items.map((item) => item.getAsFileSystemHandle?.())).catch(() => [null]);
  return handles.every(Boolean) ? handlesSource(handles) : filesSource(files);
}

async function readWork(source) {
  try {
    const files = await source();
    if (!files.length) throw new Refusal("That folder holds no files.");
    if (files.length > MOST_FILES || files.reduce((sum, [, file]) => sum + file.size, 0) > MOST_BYTES) {
      throw new Refusal("That is more than 5,000 files or 200 MB. Choose only the files of your work.");
    }
    return await Promise.all(files.map(async ([path, file]) => [path, new Uint8Array(await file.arrayBuffer())]));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal("Your work has changed or moved, and the browser will not read it until you "
      + "choose it again. If it is a folder, choose the files in it, or a zip of it.");
  }
}

// The judge's thread

class JudgeThread {
  constructor(start) {
    this.worker = new Worker(URL.createObjectURL(start.script));
    this.ready = this.next();
    this.worker.onmessage = ({ data: [kind, payload] }) => {
      if (kind === "progress") showProgress(...payload);
      else if (kind === "failed") this.reject(new Error(payload));
      else this.resolve(payload);
    };
    this.worker.onerror = (event) => this.reject(new Error(event.message ?? "no worker could start"));
    this.worker.postMessage(["start", start]);
  }

  next() {
    return new Promise((resolve, reject) => Object.assign(this, { resolve, reject }));
  }

  async check(files) {
    this.worker.postMessage(["check", { task: "check", files }]);
    return JSON.parse(await this.next());
  }

  // The threads that it has started end with it.
  end() {
    this.worker.terminate();
  }
}

// What is shown

function say(state, advice = "", isDone = false) {
  byId("state").textContent = state;
  byId("state").classList.toggle("done", isDone);
  byId("advice").textContent = advice;
}

function showBusy(isBusy) {
  byId("stop").hidden = byId("progress").hidden = !isBusy;
  byId("progress").removeAttribute("value");
  if (isBusy) byId("report").hidden = byId("unsettled").hidden = byId("saving").hidden = true;
}

function showProgress(name, done, total) {
  say(`Checking ${name} (${done + 1} of ${total})…`);
  Object.assign(byId("progress"), { max: total + 1, value: done + 1 });
}

function showChosen(files) {
  const names = [...new Set(files.map(([path]) => path.split("/")[0]))];
  const listed = names.length > 6 ? `${names.slice(0, 5).join(", ")} and ${names.length - 5} more` : names.join(", ");
  byId("chosen").textContent = `${listed}, as read at ${new Date().toLocaleTimeString()}`;
}

function showUnsettled(unsettled) {
  const byReason = Map.groupBy(unsettled, (entry) => entry.reason);
  const items = [...byReason].map(([reason, entries]) => {
    const item = document.createElement("li");
    const names = document.createElement("b");
    names.textContent = [...new Set(entries.map((entry) => entry.function))].join(", ");
    item.append(names, `: ${reason}`);
    return item;
  });
  byId("unsettled").querySelector("ul").replaceChildren(...items);
  byId("unsettled").hidden = !items.length;
}

// The report is a whole page, and this one already has its styles, its title and its main part.
function showReport(html) {
  const body = new DOMParser().parseFromString(html, "text/html").body;
  for (const [selector, tag, className] of [["main", "div", "findings"], ["h1", "h2", "owner"]]) {
    const old = body.querySelector(selector);
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...old.childNodes);
    old.replaceWith(element);
  }
  byId("report").replaceChildren(...body.childNodes);
  URL.revokeObjectURL(byId("save").href);
  byId("save").href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  byId("report").hidden = byId("saving").hidden = false;
}

function showAnswer({ mark, advice, report, unsettled }) {
  showUnsettled(unsettled);
  if (report) showReport(report);
  say(mark || "Nothing was checked.", advice, true);
}

function showFailure(error) {
  if (error instanceof Refusal) {
    say("Nothing was checked.", error.message, true);
    return;
  }
  const cause = error.message.trim().split("\n").pop().slice(0, 300);
  say("This page could not finish.", "That is no mistake of yours. Close other tabs and try again, "
    + `or download the page again, or run grader check in a terminal. The cause: ${cause}`, true);
}

// One check after another

class Checks {
  constructor(start) {
    this.start = start; // a promise
    this.source = null;
    this.running = null; // a token of the check that is under way
    this.restart();
    this.judge.then((judge) => judge.ready).then(
      () => { if (!this.source) say("Ready. Choose your work to check it."); },
      showFailure,
    );
  }

  restart() {
    this.judge?.then((judge) => judge.end(), () => {});
    this.judge = this.start.then((start) => new JudgeThread(start));
  }

  stop() {
    this.running = null;
    this.restart();
    showBusy(false);
    say("Stopped.", "Nothing was marked.");
    byId("again").focus();
  }

  async run(source) {
    if (this.running) this.restart();
    const token = this.running = {};
    this.source = source;
    byId("again").hidden = false;
    byId("choose").classList.remove("chief");
    showBusy(true);
    say("Checking…");
    let show;
    try {
      const files = await readWork(source);
      showChosen(files);
      const judge = await this.judge;
      await judge.ready;
      if (this.running !== token) return;
      const answer = await judge.check(files);
      show = () => showAnswer(answer);
    } catch (error) {
      if (this.running === token && !(error instanceof Refusal)) this.restart();
      show = () => showFailure(error);
    }
    if (this.running !== token) return;
    this.running = null;
    showBusy(false);
    show();
  }
}

async function choose(checks) {
  try {
    checks.run(handlesSource(await showOpenFilePicker({ multiple: true })));
  } catch (error) { // the browser has no such picker, or allows none inside another site's page
    if (error.name !== "AbortError") byId("files").click();
  }
}

function listen(checks) {
  byId("choose").onclick = () => choose(checks);
  byId("again").onclick = () => checks.run(checks.source);
  byId("stop").onclick = () => checks.stop();
  byId("check-pasted").onclick = () => checks.run(pastedSource());
  byId("files").onchange = ({ target }) => {
    if (target.files.length) checks.run(filesSource([...target.files]));
    target.value = ""; // so that the same file can be chosen again
  };
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dragging");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dragging");
    checks.run(await droppedSource(event.dataTransfer));
  });
  addEventListener("paste", (event) => {
    const { target, clipboardData } = event;
    const text = clipboardData.getData("text/plain");
    if (clipboardData.files.length) {
      checks.run(filesSource([...clipboardData.files]));
    } else if (text && target !== byId("pasted")) {
      byId("pasting").open = true;
      if (byId("pasted").value.trim()) {
        byId("pasted").focus(); // the box may hold the only copy of the student's changes
        event.preventDefault();
      } else {
        byId("pasted").value = text;
        checks.run(pastedSource());
      }
    }
  });
}

function isSupported() {
  const needed = [globalThis.WebAssembly?.Suspending, globalThis.WebAssembly?.promising,
    globalThis.Worker, globalThis.DecompressionStream];
  return needed.every((feature) => typeof feature === "function");
}

// These scroll sideways on a narrow screen, which the keyboard must be able to do too.
for (const wide of document.querySelectorAll(".handout pre, .handout table")) wide.tabIndex = 0;

// This script comes before the large parts, so that the page can be used while they load.
const loaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
if (globalThis.DecompressionStream) loaded.then(offerDownloads).catch(showFailure);
if (isSupported()) {
  byId("unsupported").remove();
  byId("work").hidden = false;
  listen(new Checks(loaded.then(readStart)));
}
