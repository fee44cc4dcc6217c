# shellcheck shell=bash
echo '<p id="sum"></p><script>sum.textContent = "sum " + 6 * 7</script>' >page.html
$UNPRIVILEGED chromium --headless --disable-gpu --no-first-run --disable-background-networking \
  --user-data-dir="$PWD/data" --dump-dom "file://$PWD/page.html" 2>log >dom
grep -o 'sum 42' dom
grep -E 'FATAL|seccomp-bpf failure|crashed' log || true
grep '^tracelens' log >&2 || true
