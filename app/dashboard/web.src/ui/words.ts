// Figures, times and names as people read them.
import type { Job, Scan } from "../api/types";

const ANALYSES: Record<string, string> = {
  tendon: "Tendon texture",
  "bone-skin": "Bone and skin",
  features: "Feature maps",
};
const UNITS: Record<string, string> = { mm: " mm", mm2: " mm²", deg: "°" };
const WORDS: Record<string, string> = {
  min: "least",
  max: "greatest",
  region: "low-contrast region",
};

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const analysisName = (name: string) => ANALYSES[name] ?? capital(name);
export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
export const count = (n: number, noun: string) =>
  `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const joined = (...parts: (string | false | null | undefined)[]) =>
  parts.filter(Boolean).join(" · ");
export const place = ({ side, site }: Pick<Job | Scan, "side" | "site">) =>
  capital([side, site].filter(Boolean).join(" "));
export const modelName = (model: { name: string; version: number }) =>
  `${model.name} v${model.version}`;

/** From `max_thickness_mm`, "Greatest thickness" and how to write its values. */
export function measurement(key: string) {
  const words = key.split("_");
  const unit = UNITS[words.at(-1)!] ?? "";
  if (unit) words.pop();
  if (["min", "median", "max"].includes(words.at(-1)!)) words.unshift(words.pop()!);
  return {
    name: capital(words.map((word) => WORDS[word] ?? word).join(" ")),
    unit: unit.trim(),
    write: (value: number) => (unit ? value.toFixed(1) + unit : `${+value.toPrecision(3)}`),
  };
}

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const day = (time: string | number | Date) => DAY.format(new Date(time));
export const clock = (time: string | Date) => CLOCK.format(new Date(time));
export const moment = (time: string | Date) => `${day(time)}, ${clock(time)}`;
/** The date as it was written: the reader's time zone must not move a visit to another day. */
export const dayWritten = (time: string) => day(`${time.slice(0, 10)}T12:00`);

export function size(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
