// Browsers ignore or refuse more than about 100 changes of the address in ten seconds, which a held key would make.
const WINDOW_MS = 10_000;
const PROMPT_WRITES = 50;
const DELAY_MS = 250;

let recentWrites: number[] = [];
let postponed: { fragment: string; timer: number } | undefined;

function write(method: "pushState" | "replaceState", fragment: string): void {
  recentWrites = [...recentWrites.slice(1 - PROMPT_WRITES), performance.now()];
  history[method](newEntryKey(), "", fragment);
}

/** Tells an entry of the browser's history from the others. */
export function newEntryKey(): number {
  return Math.random();
}

/** For when the browser has gone to another entry. */
export function dropPostponed(): void {
  clearTimeout(postponed?.timer);
  postponed = undefined;
}

function writePostponed(): void {
  if (postponed) history.replaceState(history.state, "", postponed.fragment);
  dropPostponed();
}

export function pushAddress(fragment: string): void {
  writePostponed();
  write("pushState", fragment);
}

/** After many changes in a short time, the address follows a little later. */
export function replaceAddress(fragment: string): void {
  const isHurried = recentWrites.length === PROMPT_WRITES && performance.now() - recentWrites[0] < WINDOW_MS;
  if (postponed) postponed.fragment = fragment;
  else if (isHurried) postponed = { fragment, timer: setTimeout(writePostponed, DELAY_MS) };
  else write("replaceState", fragment);
}
