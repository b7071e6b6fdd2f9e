// The pattern of each class, for the overlay and its swatches alike.
import type { Legend } from "../api/types";

const PERIOD = 8;
const PATTERNS: ((x: number, y: number) => boolean)[] = [
  () => false,
  (x, y) => (x + y) % PERIOD < 2,
  (x, y) => x % 4 < 2 && (y + (x & 4)) % PERIOD < 2,
  (x, y) => (x + PERIOD - y) % PERIOD < 2,
  (x) => x < 2,
  (x, y) => x === 0 || y === 0,
];

export const inked = (label: number, x: number, y: number) =>
  PATTERNS[(label - 1) % PATTERNS.length]!(x % PERIOD, y % PERIOD);

const tiles = new Map<string, string>();

/** A repeating picture, as a data URL. */
export function tile({ label, colour }: Legend[number]): string {
  const key = `${label} ${colour}`;
  if (!tiles.has(key)) {
    const cells = Array.from(
      { length: PERIOD ** 2 },
      (_, at) => [at % PERIOD, Math.floor(at / PERIOD)] as const,
    );
    const path = cells.map(([x, y]) => (inked(label, x, y) ? `M${x} ${y}h1v1h-1z` : "")).join("");
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${PERIOD}" height="${PERIOD}">
      <rect width="100%" height="100%" fill="rgb(${colour})"/><path d="${path}" opacity=".65"/></svg>`;
    tiles.set(key, `data:image/svg+xml;base64,${btoa(svg)}`);
  }
  return tiles.get(key)!;
}

export function newCanvas(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return canvas.getContext("2d", { willReadFrequently: true })!;
}
