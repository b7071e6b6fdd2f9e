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
    const pen = newCanvas(PERIOD, PERIOD);
    for (let y = 0; y < PERIOD; y++) {
      for (let x = 0; x < PERIOD; x++) {
        const shade = inked(label, x, y) ? 0.35 : 1;
        pen.fillStyle = `rgb(${colour.map((channel) => channel * shade).join(" ")})`;
        pen.fillRect(x, y, 1, 1);
      }
    }
    tiles.set(key, pen.canvas.toDataURL());
  }
  return tiles.get(key)!;
}

export function newCanvas(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return canvas.getContext("2d", { willReadFrequently: true })!;
}
