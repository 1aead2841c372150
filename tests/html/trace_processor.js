// Runs the trace processor of a copy of Perfetto's web interface, which expects to be a browser's worker.
// Usage: node trace_processor.js FOLDER < requests > replies
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
const worker = {
  console, performance, crypto, TextDecoder, TextEncoder, setTimeout, clearTimeout,
  location: {href: "file:///"},
  WorkerGlobalScope: class {},
  importScripts() {},
  XMLHttpRequest: class {
    open(method, name) {
      this.response = new Uint8Array(fs.readFileSync(path.join(folder, path.basename(name)))).buffer;
    }
    send() {}
  },
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

const port = {postMessage: (reply) => process.stdout.write(Buffer.from(reply))};
worker.onmessage({data: port});
setTimeout(() => port.onmessage({data: vm.runInContext("Uint8Array", worker).from(fs.readFileSync(0))}));
