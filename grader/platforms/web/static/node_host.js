// Runs the page's Python under Node, while a kit is written. `node SCRIPT TASK FOLDER` reads and
// writes files in the folder.

const nodeFiles = require("node:fs");
const nodeThreads = require("node:worker_threads");
const nodeProcess = process;

// Pyodide is to take the same path as in a page, so this thread passes for a browser's.
Object.defineProperty(globalThis, "process", { value: undefined });
globalThis.WorkerGlobalScope = Object;
globalThis.self = globalThis;
globalThis.location = new URL("file:///");
globalThis.crypto ??= require("node:crypto").webcrypto;
nodeProcess.on("unhandledRejection", () => {}); // Python's death, which has been reported by then

function nodeHost(parentPort) {
  const link = (port, thread) => ({
    post: (message) => port.postMessage(message),
    take: () => nodeThreads.receiveMessageOnPort(port)?.message,
    terminate: () => { thread.terminate(); },
  });
  const never = new Int32Array(new SharedArrayBuffer(4));
  return {
    canBlock: true,
    parent: link(parentPort),
    connect() {
      const { port1, port2 } = new nodeThreads.MessageChannel();
      const resourceLimits = { stackSizeMb: 1 }; // as much as a browser gives
      const options = { workerData: port2, transferList: [port2], resourceLimits };
      return link(port1, new nodeThreads.Worker(__filename, options));
    },
    pause(milliseconds) { Atomics.wait(never, 0, 0, Math.min(milliseconds, 3)); },
  };
}

async function runTask(task, folder) {
  const read = (name) => new Uint8Array(nodeFiles.readFileSync(`${folder}/${name}`));
  const text = (name) => new TextDecoder().decode(read(name));
  const write = (name, data) => nodeFiles.writeFileSync(`${folder}/${name}`, data);
  const image = {
    wasm: await WebAssembly.compile(read("wasm")),
    stdlib: read("stdlib"),
    library: read("library"),
    info: JSON.parse(text("info")),
  };
  if (task === "snapshot") {
    const [snapshot, python] = await takeSnapshot(image);
    write("snapshot", snapshot);
    write("library", python.pyimport("grader.platforms.web.preload").compiled_library(image.library).toJs());
    return;
  }
  image.snapshot = read("snapshot");
  const host = nodeHost();
  const judge = host.connect();
  judge.post(["start", { role: "judge", image, kit: read("kit"), doubted: "[]" }]);
  judge.post(["check", { task: "rehearse", files: text("reference") }]);
  for (;;) {
    const [kind, payload] = judge.take() ?? [];
    if (kind === "report") return write("report", payload);
    if (kind === "failed") throw new Error(payload);
    if (!kind) await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

if (nodeThreads.isMainThread) {
  runTask(...nodeProcess.argv.slice(2)).then(() => nodeProcess.exit(0), (error) => {
    console.error(String(error));
    nodeProcess.exit(1);
  });
} else {
  runThread(nodeHost(nodeThreads.workerData));
}
