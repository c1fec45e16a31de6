// Runs a thread in a browser.

function browserHost() {
  let wake = () => {};
  let address;

  function link(port) {
    const messages = [];
    let taken = 0;
    const add = (message) => { messages.push(message); wake(); };
    port.onmessage = ({ data }) => add(data);
    if (port !== self) {
      port.onerror = (event) => {
        event.preventDefault();
        if (!event.message) add(["failed", "the browser would not start a worker"]);
      };
    }
    return {
      post: (message) => port.postMessage(message),
      take() {
        if (taken < messages.length) return messages[taken++];
        messages.length = taken = 0;
      },
      terminate: () => port.terminate(),
    };
  }

  // The first message brings the script, since a thread cannot read its own.
  addEventListener("message", ({ data: [, start] }) => {
    if (start.script) address = URL.createObjectURL(start.script);
  }, { once: true });
  // Python's death also comes as an error that nothing can catch. It has been reported by then.
  addEventListener("unhandledrejection", (event) => event.preventDefault());
  addEventListener("error", (event) => event.preventDefault());

  return {
    canBlock: false,
    parent: link(self),
    connect: () => link(new Worker(address)),
    pause: (milliseconds) => new Promise((resolve) => {
      const timer = setTimeout(resolve, milliseconds);
      wake = () => { clearTimeout(timer); resolve(); };
    }),
  };
}

runThread(browserHost());
