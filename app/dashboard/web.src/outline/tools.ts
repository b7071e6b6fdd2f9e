// What a press and a drag do under each tool.
import type { Point } from "../api/types";
import type { Gesture, Tool } from "../viewer/Viewer";
import type { History } from "./history";
import type { Outline } from "./outline";

export type Span = [from: Point, to: Point];

const distance = ([x0, y0]: Point, [x1, y1]: Point) => Math.hypot(x1 - x0, y1 - y0);
const rounded = ([x, y]: Point): Point => [+x.toFixed(2), +y.toFixed(2)];
const leastAt = (values: number[]) => values.indexOf(Math.min(...values));

/** The index of the nearest point within reach, or -1. */
function pointNear(points: Point[], at: Point, reach: number): number {
  const nearest = leastAt(points.map((point) => distance(point, at)));
  return nearest >= 0 && distance(points[nearest]!, at) <= reach ? nearest : -1;
}

function distanceToEdge(at: Point, [x0, y0]: Point, [x1, y1]: Point): number {
  const [dx, dy] = [x1 - x0, y1 - y0];
  const along = ((at[0] - x0) * dx + (at[1] - y0) * dy) / (dx * dx + dy * dy || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return distance(at, [x0 + share * dx, y0 + share * dy]);
}

function editing(
  history: History<Outline>,
  first: Outline,
  moved: (outline: Outline, to: Point) => Outline,
  ended = (outline: Outline) => outline,
): Gesture {
  let outline = first;
  history.show(outline);
  return {
    move: (to) => history.show((outline = moved(outline, rounded(to)))),
    end: () => history.commit(ended(outline)),
    cancel: () => history.show(history.value),
  };
}

export function polygonTool(history: History<Outline>): Tool {
  const before = history.value;
  const { polygon, closed } = before;
  return {
    press(pressed, reach) {
      const at = rounded(pressed);
      const dragging = (index: number) => (outline: Outline, to: Point) =>
        outline === before && distance(at, to) < reach / 3
          ? outline
          : { ...outline, polygon: outline.polygon.with(index, to) };
      const held = pointNear(polygon, at, reach);
      if (held >= 0) {
        // A tap on the first point closes it, and so does a second tap on the last.
        const closes = !closed && polygon.length > 2 && [0, polygon.length - 1].includes(held);
        const ended = (now: Outline) => (closes && now === before ? { ...now, closed: true } : now);
        return editing(history, before, dragging(held), ended);
      }
      if (closed) {
        const edges = polygon.map((from, i) =>
          distanceToEdge(at, from, polygon[i + 1] ?? polygon[0]!),
        );
        const index = leastAt(edges) + 1;
        return editing(
          history,
          { ...before, polygon: polygon.toSpliced(index, 0, at) },
          dragging(index),
        );
      }
      const tracing = (outline: Outline, to: Point) =>
        distance(outline.polygon.at(-1)!, to) < 2.5 * reach
          ? outline
          : { ...outline, polygon: [...outline.polygon, to] };
      const ended = (now: Outline) => ({
        ...now,
        closed:
          now.polygon.length > 5 && distance(now.polygon[0]!, now.polygon.at(-1)!) < 3 * reach,
      });
      return editing(history, { ...before, polygon: [...polygon, at] }, tracing, ended);
    },
    remove(at, reach) {
      const index = pointNear(polygon, at, reach);
      const rest = polygon.filter((_, i) => i !== index);
      if (index >= 0)
        history.commit({ ...before, polygon: rest, closed: closed && rest.length > 2 });
    },
  };
}

export function brushTool(history: History<Outline>, radius: number, erases: boolean): Tool {
  const before = history.value;
  const stroked = (points: Point[]) => ({
    ...before,
    strokes: [...before.strokes, { points, radius, erases }],
  });
  return {
    ring: radius,
    press: (at) =>
      editing(history, stroked([at]), ({ strokes }, to) =>
        stroked([...strokes.at(-1)!.points, to]),
      ),
  };
}

/** Two points, by one drag or two taps. `onSpan` is told whether it is a new pair, and is done. */
export function spanTool(
  span: Span | undefined,
  onSpan: (span: Span | undefined, state: { fresh: boolean; done: boolean }) => void,
  snap = (_from: Point, to: Point) => to,
): Tool {
  return {
    press(at, reach) {
      const begun = span && !distance(...span);
      const held = span ? pointNear(span, at, reach) : -1;
      const from = begun ? span[0] : held >= 0 ? span![1 - held]! : at;
      const fresh = !!begun || held < 0;
      let now: Span = [from, from];
      const move = (to: Point, done = false) => {
        now = [from, distance(from, to) < reach ? from : snap(from, to)];
        onSpan(now, { fresh, done: done && now[1] !== from });
      };
      move(held >= 0 && !begun ? span![held]! : at);
      return {
        move,
        end: () => move(now[1], true),
        cancel: () => onSpan(span, { fresh: false, done: false }),
      };
    },
  };
}

/** Rulers run down or across, and a hand that strays sideways must not lengthen them. */
export function alongAxis([x0, y0]: Point, [x, y]: Point): Point {
  const [across, down] = [Math.abs(x - x0), Math.abs(y - y0)];
  return across < 0.15 * down ? [x0, y] : down < 0.15 * across ? [x, y0] : [x, y];
}
