import { baseName, type Frame } from "../model/code";
import type { Unit } from "../model/metrics";
import type { Process, Thread } from "../profile/schema";

const COUNT = new Intl.NumberFormat("en");
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** Three significant digits, in the first unit that needs no more, as the terminal report has them. */
function scaled(amount: number, step: number, units: string[]): string {
  let value = amount;
  let unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  return `${value.toFixed(unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

export function formatBytes(bytes: number): string {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

export function formatTime(nanoseconds: number): string {
  const seconds = Math.floor(nanoseconds / 1e9);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  if (seconds >= 100) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
}

export function formatRate(perSecond: number): string {
  return `${COMPACT.format(perSecond)}/s`;
}

export function format(value: number, unit: Unit): string {
  if (value < 0) return `−${format(-value, unit)}`;
  return unit === "bytes" ? formatBytes(value) : unit === "time" ? formatTime(value) : COUNT.format(value);
}

export function formatChange(value: number, unit: Unit): string {
  return (value > 0 ? "+" : "") + format(value, unit);
}

export function formatExact(value: number, unit: Unit): string {
  return COUNT.format(value) + { bytes: " bytes", time: " ns", count: "" }[unit];
}

/** Says 0% and 100% only when they are exact. */
export function formatShare(part: number, whole: number): string {
  if (part === 0 || whole === 0) return "0%";
  if (part === whole) return "100%";
  const percent = (100 * part) / whole;
  return percent < 0.05 ? "<0.1%" : percent >= 99.95 && part < whole ? ">99.9%" : `${percent.toFixed(1)}%`;
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${COUNT.format(count)} ${count === 1 ? one : many}`;
}

export function formatPlace({ file, line }: Frame, full = false): string {
  return file && (full ? file : baseName(file)) + (line ? `:${line}` : "");
}

export function formatCommand({ command }: Process): string {
  return command.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

export function processName(process: Process): string {
  return `${baseName(process.command[0] ?? "process")} (${process.pid})`;
}

export function threadName({ tid, name }: Thread): string {
  return tid === 0 ? "other threads" : `${name || "thread"} (${tid})`;
}

// The numbers that Linux and macOS share.
const SIGNALS: Record<number, string> = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  4: "SIGILL",
  5: "SIGTRAP",
  6: "SIGABRT",
  8: "SIGFPE",
  9: "SIGKILL",
  11: "SIGSEGV",
  13: "SIGPIPE",
  14: "SIGALRM",
  15: "SIGTERM",
};

export function formatEnding({ ending, status }: Process): string {
  if (ending === "exited") return `exited with ${status}`;
  if (ending === "killed") return `killed by ${SIGNALS[status] ?? `signal ${status}`}`;
  return ending === "exec" ? "replaced by exec" : ending === "running" ? "still running" : "ending unknown";
}
