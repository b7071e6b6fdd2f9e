import { ChevronLeft, ChevronRight } from "lucide-preact";
import { Button, Slider } from "../ui/controls";

/** Steps through a loop. Frames count from 0, as in results and downloads. */
export function Frames(props: { frame: number; frames: number; onFrame: (frame: number) => void }) {
  const { frame, onFrame } = props;
  const last = props.frames - 1;
  if (!last) return null;
  return (
    <div class="toolbar frames">
      <Button
        icon={ChevronLeft}
        label="Previous frame"
        disabled={!frame}
        onClick={() => onFrame(frame - 1)}
      />
      <Button
        icon={ChevronRight}
        label="Next frame"
        disabled={frame === last}
        onClick={() => onFrame(frame + 1)}
      />
      <Slider
        label="Frame"
        min={0}
        max={last}
        value={frame}
        onValue={onFrame}
        shown={`${frame} of 0–${last}`}
      />
    </div>
  );
}
