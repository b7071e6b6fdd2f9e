// What the user has drawn, over the scan.
import { useLayoutEffect, useRef } from "preact/hooks";
import { Drawing, useStage } from "../viewer/Viewer";
import { placed } from "../viewer/labels";
import { boxAround, isPainted, type Outline, paintMask } from "./outline";
import type { Span } from "./tools";

export function OutlineMarks(props: { outline: Outline; faint: boolean; handles: boolean }) {
  const { outline, faint, handles } = props;
  const { scale } = useStage();
  const Shape = outline.closed ? "polygon" : "polyline";
  const { polygon } = outline;
  return (
    <>
      {isPainted(outline) && <Paint outline={outline} faint={faint} />}
      <Drawing>
        <Shape class="drawn" points={polygon.join(" ")} />
        {!outline.closed && polygon.length > 2 && (
          <path class="drawn open" d={`M${polygon.at(-1)}L${polygon[0]}`} />
        )}
        {handles &&
          polygon.map(([x, y], at) => (
            <circle class="handle" cx={x} cy={y} r={(at || outline.closed ? 4.5 : 6.5) / scale} />
          ))}
      </Drawing>
    </>
  );
}

function Paint({ outline, faint }: { outline: Outline; faint: boolean }) {
  const { scale, columns, rows } = useStage();
  const canvas = useRef<HTMLCanvasElement>(null);
  const box = boxAround(outline, columns, rows);
  useLayoutEffect(() => paintMask(canvas.current!.getContext("2d")!, outline, box), [outline]);
  return (
    <canvas
      ref={canvas}
      class={`paint ${faint ? "faint" : ""}`}
      width={box.width}
      height={box.height}
      style={placed(box, scale)}
    />
  );
}

export function RulerMark({ span }: { span: Span }) {
  const arm = 9 / useStage().scale;
  const crosses = span.map(([x, y]) => `M${x - arm} ${y}h${2 * arm}M${x} ${y - arm}v${2 * arm}`);
  return (
    <Drawing>
      <path class="ruler" d={`M${span[0]}L${span[1]}${crosses.join("")}`} />
    </Drawing>
  );
}

export function AreaMark({ area: [x0, y0, x1, y1] }: { area: number[] }) {
  return (
    <Drawing>
      <path
        class="drawn open"
        transform="translate(-.5 -.5)"
        d={`M${x0} ${y0}H${x1}V${y1}H${x0}z`}
      />
    </Drawing>
  );
}
