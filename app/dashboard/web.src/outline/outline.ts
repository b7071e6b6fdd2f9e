// An outline: a stored mask and a polygon, with brush strokes over both.
import type { Point } from "../api/types";
import { pngOf } from "../viewer/labels";
import { newCanvas } from "../viewer/patterns";

export interface Stroke {
  points: Point[];
  radius: number;
  erases: boolean;
}

export interface Outline {
  /** White on black. */
  stored?: ImageBitmap;
  polygon: Point[];
  /** Once closed, new points go into the nearest edge. */
  closed: boolean;
  strokes: Stroke[];
}

export const NO_OUTLINE: Outline = { polygon: [], closed: false, strokes: [] };

export const isPainted = ({ stored, strokes }: Outline) => !!stored || strokes.length > 0;
export const encloses = (outline: Outline) => isPainted(outline) || outline.polygon.length > 2;

/** White on black, at the canvas's size. */
export function paintMask(pen: CanvasRenderingContext2D, outline: Outline): void {
  pen.fillStyle = "#000";
  pen.fillRect(0, 0, pen.canvas.width, pen.canvas.height);
  if (outline.stored) pen.drawImage(outline.stored, 0, 0);
  pen.fillStyle = "#fff";
  fillPolygon(pen, outline.polygon);
  pen.lineCap = pen.lineJoin = "round";
  for (const { points, radius, erases } of outline.strokes) {
    pen.strokeStyle = pen.fillStyle = erases ? "#000" : "#fff";
    pen.lineWidth = 2 * radius;
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x + 0.5, y + 0.5);
    pen.stroke();
    // A line of no length is not drawn, and a tap should leave a dot.
    pen.beginPath();
    pen.arc(points[0]![0] + 0.5, points[0]![1] + 0.5, radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

/** By pixel centres, as the service fills it, so that a first brush stroke moves no other edge. */
function fillPolygon(pen: CanvasRenderingContext2D, polygon: Point[]): void {
  const rows = polygon.map(([, y]) => y);
  for (let y = Math.ceil(Math.min(...rows)); y < Math.max(...rows); y++) {
    const crossings = polygon
      .flatMap(([x0, y0], at) => {
        const [x1, y1] = polygon.at(at - 1)!;
        return y0 <= y === y1 <= y ? [] : Math.ceil(x0 + ((y - y0) * (x1 - x0)) / (y1 - y0));
      })
      .sort((one, other) => one - other);
    for (let at = 0; at < crossings.length; at += 2) {
      pen.fillRect(crossings[at]!, y, crossings[at + 1]! - crossings[at]!, 1);
    }
  }
}

const masks = new WeakMap<Outline, string | Blob>();

/** As the `mask` of a request. The preview and the job get the very same bytes. */
export function maskOf(outline: Outline, columns: number, rows: number): string | Blob {
  if (!masks.has(outline)) {
    masks.set(
      outline,
      isPainted(outline) ? maskPng(outline, columns, rows) : JSON.stringify(outline.polygon),
    );
  }
  return masks.get(outline)!;
}

function maskPng(outline: Outline, columns: number, rows: number): Blob {
  const pen = newCanvas(columns, rows);
  paintMask(pen, outline);
  const picture = pen.getImageData(0, 0, columns, rows);
  const pixels = new Uint32Array(picture.data.buffer);
  for (let at = 0; at < pixels.length; at++)
    pixels[at] = pixels[at]! & 128 ? 0xffffffff : 0xff000000;
  pen.putImageData(picture, 0, 0);
  // Not toBlob, which waits until the browser is idle.
  return pngOf(pen.canvas.toDataURL().split(",")[1]!);
}
