// What an analysis found, over the scan: classes as patterned areas, or lines with their depths.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Legend, Point, Result } from "../api/types";
import { css } from "../ui/classes";
import { Slider } from "../ui/controls";
import { type LabelMap, paintLabels, placed } from "./labels";
import { Drawing, useStage } from "./Viewer";

const CALIPER_GAP_PX = 96;

interface Props {
  result: Result;
  legend: Legend;
  labels?: LabelMap;
  hidden?: number[];
  /** In percent. */
  opacity?: number;
}

export const USUAL_OPACITY = 70;

export const OpacitySlider = (props: { value: number; onValue: (opacity: number) => void }) => (
  <Slider label="Overlay" min={0} max={100} shown={`${props.value}%`} {...props} />
);

export function Overlay({ result, legend, labels, hidden = [], opacity = USUAL_OPACITY }: Props) {
  // Thin lines hide little, and need more strength than areas.
  const strength = Math.min(1, opacity / (result.lines ? USUAL_OPACITY : 100));
  return (
    <div class="layer" style={{ opacity: strength }}>
      {result.lines ? (
        <Lines result={result} legend={legend} hidden={hidden} />
      ) : (
        labels && <Areas labels={labels} legend={legend} hidden={hidden} />
      )}
    </div>
  );
}

function Areas({ labels, legend, hidden }: Required<Pick<Props, "labels" | "legend" | "hidden">>) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const { scale } = useStage();
  const room = Math.sqrt(4e6 / (labels.values.length || 1));
  const fineness = Math.max(1, Math.min(Math.round(scale), Math.floor(room), 5));
  useLayoutEffect(
    () => paintLabels(canvas.current!, labels, legend, hidden, fineness),
    [labels, legend, String(hidden), fineness],
  );
  return <canvas ref={canvas} class="areas" style={placed(labels, scale)} />;
}

function Lines({ result, legend, hidden }: Required<Pick<Props, "result" | "legend" | "hidden">>) {
  const { scale } = useStage();
  const shown = legend.filter(({ label }) => !hidden.includes(label));
  return (
    <Drawing>
      {!hidden.length &&
        calipers(result, CALIPER_GAP_PX / scale).map(({ x, top, bottom, mm }) => (
          <g class="caliper">
            <path d={`M${x} ${top}V${bottom}`} />
            <text
              x={x + 6 / scale}
              y={(top + bottom) / 2}
              font-size={12 / scale}
              stroke-width={3 / scale}
            >
              {mm.toFixed(1)} mm
            </text>
          </g>
        ))}
      {shown.map((entry) =>
        result.lines?.[entry.name]?.map((line) => (
          <polyline
            class={`found line-${entry.label}`}
            points={line.join(" ")}
            stroke={css(entry)}
          />
        )),
      )}
    </Drawing>
  );
}

/** Some of the result's own depths, at least `gap` apart, starting from the least. */
function calipers(result: Result, gap: number) {
  const spacing = result.scan.spacing_mm;
  const profile = Object.values(result.profiles ?? {}).find((one) => one.values.skin_to_bone_mm);
  if (!spacing || !profile) return [];
  const all = profile.positions.flatMap((position, at) => {
    const mm = profile.values.skin_to_bone_mm![at];
    const x = position / spacing[1] - 0.5;
    const top = Math.min(...(result.lines?.skin ?? []).map((line) => rowAt(line, x)));
    return mm == null || top === Infinity ? [] : { x, mm, top, bottom: top + mm / spacing[0] };
  });
  const chosen: typeof all = [];
  for (const one of all.sort((a, b) => a.mm - b.mm)) {
    if (chosen.every(({ x }) => Math.abs(x - one.x) >= gap)) chosen.push(one);
  }
  return chosen;
}

function rowAt(line: Point[], x: number): number {
  const next = line.findIndex(([column]) => column >= x);
  if (next < 1) return Infinity;
  const [[x0, y0], [x1, y1]] = [line[next - 1]!, line[next]!];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}
