const kept = [];

function keepBuffer() {
  kept.push(Buffer.allocUnsafeSlow(123457));
}

function fillCache() {
  for (let i = 0; i < 50; i++) keepBuffer();
}

fillCache();
console.log(process.pid);
