// Compiled code, buffers, the thread pool, a worker thread and a child process.
const { execFileSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");
const { gzip } = require("node:zlib");

function digest() {
  const hash = createHash("sha256");
  for (let i = 0; i < 20000; i++) hash.update(Buffer.alloc(100, i));
  return hash.digest("hex");
}

if (isMainThread) {
  console.log(digest(), execFileSync("echo", ["child"]).toString());
  new Worker(__filename).on("message", (text) => gzip(text, (_, packed) => console.log(text, packed.length)));
} else {
  parentPort.postMessage(digest());
}
