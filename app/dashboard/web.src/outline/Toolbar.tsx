import { Brush, Crop, Eraser, Hand, Pentagon, Redo2, Ruler, Trash2, Undo2 } from "lucide-preact";
import { useLayoutEffect } from "preact/hooks";
import { Button, Slider } from "../ui/controls";
import type { History } from "./history";
import { NO_OUTLINE, type Outline } from "./outline";

const TOOLS = {
  ruler: { icon: Ruler, name: "Ruler", key: "r" },
  polygon: { icon: Pentagon, name: "Polygon", key: "p" },
  brush: { icon: Brush, name: "Brush", key: "b" },
  eraser: { icon: Eraser, name: "Eraser", key: "e" },
  area: { icon: Crop, name: "Scan area", key: "a" },
  pan: { icon: Hand, name: "Pan", key: "h" },
};
export type ToolName = keyof typeof TOOLS;
const OUTLINING = ["polygon", "brush", "eraser"];

export const HINTS: Record<ToolName, string> = {
  ruler: "Drag from one mark of the depth scale to another, then type the distance.",
  polygon: "Click or trace around the tendon. Drag a point to move it; right-click removes it.",
  brush: "Paint over the tendon.",
  eraser: "Rub out what is not tendon.",
  area: "If the dashed box is wrong, drag a new one around the ultrasound picture.",
  pan: "Drag to pan. Scroll or pinch to zoom.",
};

interface Props {
  tool: ToolName;
  onTool: (tool: ToolName) => void;
  /** Absent where the analysis takes no outline. */
  history?: History<Outline>;
  radius: number;
  onRadius: (radius: number) => void;
}

export function Toolbar({ tool, onTool, history, radius, onRadius }: Props) {
  const offered = (Object.keys(TOOLS) as ToolName[]).filter(
    (name) => history || !OUTLINING.includes(name),
  );
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent) {
      const typing = "select, dialog *, input:not([type=range], [type=checkbox])";
      if ((event.target as Element).matches(typing) || event.altKey) return;
      const key = event.key.toLowerCase();
      if (!event.ctrlKey && !event.metaKey) {
        const named = offered.find((name) => TOOLS[name].key === key);
        return named && onTool(named);
      }
      if (key !== "z" && key !== "y") return;
      event.preventDefault();
      (key === "y" || event.shiftKey ? history?.redo : history?.undo)?.();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });

  return (
    <div class="toolbar">
      <div class="segments" role="group" aria-label="Tool">
        {offered.map((name) => (
          <Button
            key={name}
            icon={TOOLS[name].icon}
            label={`${TOOLS[name].name} (${TOOLS[name].key.toUpperCase()})`}
            pressed={name === tool}
            onClick={() => onTool(name)}
          >
            <span class="tool-name">{TOOLS[name].name}</span>
          </Button>
        ))}
      </div>
      {(tool === "brush" || tool === "eraser") && (
        <Slider label="Size" min={2} max={60} value={radius} onValue={onRadius} />
      )}
      {history && (
        <div class="row last">
          <Button
            tone="quiet"
            icon={Undo2}
            label="Undo"
            disabled={!history.undo}
            onClick={history.undo}
          />
          <Button
            tone="quiet"
            icon={Redo2}
            label="Redo"
            disabled={!history.redo}
            onClick={history.redo}
          />
          <Button
            tone="quiet"
            icon={Trash2}
            label="Clear the outline"
            disabled={history.value === NO_OUTLINE}
            onClick={() => history.commit(NO_OUTLINE)}
          />
        </div>
      )}
    </div>
  );
}
