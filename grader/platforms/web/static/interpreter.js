// Starts Python. Every use of Pyodide's private options is in this file, so read it whenever the
// pinned version changes.
//
// An "image" is all that a start needs: the compiled `wasm`, the `stdlib` zip, the `library` of
// packed files, and a `snapshot` of Python's memory. With the snapshot, a start is far quicker.

// Pyodide refuses a classic worker, which it knows by this function. A page that is opened from a
// file can start no other kind.
globalThis.importScripts = () => { throw new Error("not available"); };

// Past so many bytes, the memory of this thread's Python does not grow, so it raises MemoryError.
const limitMemory = (() => {
  const grow = WebAssembly.Memory.prototype.grow;
  let most = Infinity;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + pages * 65536 > most) throw new RangeError("memory limit");
    return grow.call(this, pages);
  };
  return (bytes) => { most = bytes; };
})();

function unpackLibrary(files, packed) {
  const start = 4 + new DataView(packed.buffer, packed.byteOffset).getUint32(0);
  const folders = new Set();
  let at = start;
  for (const [path, size] of JSON.parse(new TextDecoder().decode(packed.subarray(4, start)))) {
    const folder = path.slice(0, path.lastIndexOf("/"));
    if (!folders.has(folder)) files.mkdirTree(folder);
    folders.add(folder);
    files.writeFile(path, packed.subarray(at, at + size), { canOwn: true });
    at += size;
  }
}

// A snapshot keeps the answer to whether Python can wait for a promise. Node may say no, and the
// answer must be the browser's.
function claimStackSwitching(functions) {
  const question = 3964764; // its key among `ASM_CONSTS` in pyodide.asm.mjs
  const ask = functions.emscripten_asm_const_int;
  functions.emscripten_asm_const_int = (key, ...rest) => (key === question ? 1 : ask(key, ...rest));
}

// Python's memory begins with data from the wasm file, and a snapshot marks each word of that which
// has not changed. That spares the page a second copy. It also keeps this engine's own way of
// calling C functions, where Node's would stop Python from waiting.
const DATA_WORDS = 991164; // up to the first of `ASM_CONSTS`
const UNCHANGED = 0x5a17c3e9;
let initialData;

const memoryStart = (snapshot) => new DataView(snapshot.buffer).getUint32(4, true);

function createModule(settings) {
  settings.onRuntimeInitialized = function () {
    initialData = this.HEAP32.slice(0, DATA_WORDS);
    const restore = this.API.restoreSnapshot;
    this.API.restoreSnapshot = (snapshot) => {
      // Pyodide does not make room for a snapshot that is larger than a new Python.
      while (this.HEAP8.length < snapshot.length - memoryStart(snapshot)) this._malloc(2 ** 20);
      const restored = restore(snapshot);
      const words = this.HEAP32;
      for (let at = 0; at < DATA_WORDS; at++) if (words[at] === UNCHANGED) words[at] = initialData[at];
      return restored;
    };
  };
  return _createPyodideModule(settings);
}

// `onDeath` gets the exit status, or null after a crash. The call that was running never returns.
async function startPython(image, onDeath, isForSnapshot = false) {
  // Pyodide fetches its parts by address, and both are answered from memory.
  globalThis.fetch = async () => ({ ok: true, arrayBuffer: async () => image.stdlib.buffer });
  WebAssembly.instantiateStreaming = async (_, imports) => {
    if (isForSnapshot) claimStackSwitching(imports.env);
    return { module: image.wasm, instance: await WebAssembly.instantiate(image.wasm, imports) };
  };
  const python = await globalThis.loadPyodide({
    indexURL: "file:///",
    createPyodideModule: createModule,
    lockFileContents: { info: image.info, packages: {} },
    env: { PYTHONHASHSEED: "0", PYTHONINSPECT: "", PYTHONUTF8: "1" },
    stdout() {},
    stderr() {},
    _makeSnapshot: isForSnapshot,
    _loadSnapshot: isForSnapshot ? undefined : image.snapshot,
  });
  unpackLibrary(python.FS, image.library);
  python._api.on_fatal = (error) => onDeath(error.name === "Exit" ? error.status : null, error);
  return python;
}

// Memory that has been given back still holds old bytes, which would make the page much larger.
function clearFreeMemory(module) {
  const blocks = [];
  limitMemory(module.HEAPU8.length);
  for (let size = 65536; size >= 16; size /= 2) {
    for (let at; (at = module._malloc(size));) {
      module.HEAPU8.fill(0, at, at + size);
      blocks.push(at);
    }
  }
  limitMemory(Infinity);
  for (const at of blocks) module._free(at);
}

// Gives the snapshot, and the Python that it was taken from.
async function takeSnapshot(image) {
  const python = await startPython(image, () => {}, true);
  python.runPython("__import__('grader.platforms.web.preload', fromlist=['main']).main()");
  clearFreeMemory(python._module);
  const snapshot = python.makeMemorySnapshot();
  const words = new Int32Array(snapshot.buffer, memoryStart(snapshot), DATA_WORDS);
  for (let at = 0; at < DATA_WORDS; at++) if (words[at] === initialData[at]) words[at] = UNCHANGED;
  return [snapshot, python];
}

// Gives a function like `setitimer`: every so many seconds, Python gets a signal. Python looks at
// its "interrupt buffer" as it runs, and here that is an object that reads the clock.
function signalTimer(python) {
  let signal = 0, period = 0, due = Infinity;
  python.setInterruptBuffer({
    get 0() {
      if (due === Infinity || performance.now() < due) return 0;
      due = performance.now() + period;
      return signal;
    },
    set 0(_) {},
  });
  return (number, seconds) => {
    [signal, period] = [number, seconds * 1000];
    due = seconds ? performance.now() + period : Infinity;
  };
}
