// Figures and times as people read them.

const plain = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {(n?: number) => string} */
export const count = (n = 0) => (n < 100_000 ? plain : compact).format(n);

/** @type {(n: number) => string} */
export const brief = (n) => compact.format(n);

/** @type {(n: number, one: string, many?: string) => string} */
export const counted = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @type {(name: string) => string} */
export const words = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** @type {(ns?: number) => string} */
export function duration(ns) {
  if (!ns) return "–";
  if (ns < 999_500) return `${Math.round(ns / 1e3)} µs`;
  if (ns < 999_500_000) return `${compact.format(ns / 1e6)} ms`;
  return ns < 120e9 ? `${compact.format(ns / 1e9)} s` : `${count(Math.round(ns / 60e9))} min`;
}

/** @type {(options: Intl.DateTimeFormatOptions) => (time: string) => string} */
function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time));
}

const second = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const day = formatter({ month: "short", day: "numeric" });
export const fullTime = formatter({ dateStyle: "medium", timeStyle: "medium" });

/** @type {(time: string) => string} */
export const when = (time) =>
  new Date(time).toDateString() === new Date().toDateString() ? second(time) : `${day(time)} ${minute(time)}`;

/** @type {(path?: string) => string} */
export const projectName = (path = "") => path.split(/[/\\]/).findLast(Boolean) ?? path;
