// What the judge's thread and each worker's thread do. The `host` is the browser or Node:
//
//   host.parent     a link to the thread that started this one
//   host.connect()  starts a thread that runs this script, and gives a link to it
//   host.pause(ms)  waits for so long, or until some link has a message
//
// A link has post(message), take() and terminate(). A message is [kind, payload].

// Python's end of a link. Its own bytes must be copied before they can be sent.
function linkForPython(link) {
  return {
    post: (kind, payload) => link.post([kind, payload?.toJs ? payload.toJs() : payload]),
    take: () => link.take(),
    terminate: () => link.terminate(),
  };
}

async function nextMessage(host, wanted) {
  for (;;) {
    const message = host.parent.take();
    if (message?.[0] === wanted) return message[1];
    if (!message) await host.pause(60000);
  }
}

// Calls a Python function that may wait. A browser lets it do so only if it is called this way.
function callPython(host, python, module, name, ...values) {
  const target = python.pyimport(module)[name];
  return host.canBlock ? target(...values) : target.callPromising(...values);
}

// One thread serves as many workers in turn, each in a new Python.
async function serveWorkers(host, image) {
  for (;;) {
    limitMemory(Infinity);
    let die;
    const death = new Promise((resolve) => { die = resolve; });
    const python = await startPython(image, die);
    python.registerJsModule("_browser", {
      parent: linkForPython(host.parent),
      pause: host.pause,
      set_timer: signalTimer(python),
      limit_memory: (bytes) => limitMemory(image.snapshot.length + bytes),
    });
    const files = python.FS;
    host.parent.post(["ready"]);
    const resources = await nextMessage(host, "begin");
    const run = async () => callPython(host, python, "grader.execution.sandbox.browser_worker", "main", resources);
    run().catch(() => die(null));
    const status = await death;
    let output = new Uint8Array();
    try {
      output = files.readFile("/tmp/stdout");
    } catch {} // the student's code has removed it
    host.parent.post(["output", output]);
    host.parent.post(["ended", status ?? -1]);
  }
}

async function startJudge(host, image, onDeath) {
  image.snapshot ??= (await takeSnapshot(image))[0];
  const connect = () => {
    const link = host.connect();
    link.post(["start", { role: "worker", image }]);
    return link;
  };
  const early = [connect()]; // it starts while the judge does
  const python = await startPython(image, onDeath);
  python.registerJsModule("_browser", {
    parent: linkForPython(host.parent),
    pause: host.pause,
    set_timer: signalTimer(python),
    connect: () => linkForPython(early.pop() ?? connect()),
  });
  return python;
}

// Answers each "check", which brings [path, bytes] for each file, with a "report".
async function serveChecks(host, image, kit, doubted) {
  const fail = (error) => host.parent.post(["failed", String(error)]);
  try {
    const python = await startJudge(host, image, (_, error) => fail(error));
    const call = (...values) => callPython(host, python, "grader.platforms.web.checker", ...values);
    const checker = await call("PageChecker", kit, doubted);
    host.parent.post(["ready"]);
    for (;;) {
      const { task, files } = await nextMessage(host, "check");
      host.parent.post(["report", await call(task, checker, files)]);
    }
  } catch (error) {
    fail(error);
  }
}

async function runThread(host) {
  // Pyodide asks the console to tell its makers of each crash, and a student's crash is not theirs.
  console.error = console.warn = () => {};
  const { role, image, kit, doubted } = await nextMessage(host, "start");
  if (role === "judge") return serveChecks(host, image, kit, doubted);
  await serveWorkers(host, image).catch((error) => host.parent.post(["failed", String(error)]));
}
