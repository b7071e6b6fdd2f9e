import { useState } from "preact/hooks";
import type { Job, Result, Scan } from "../../api/types";
import { spacingWords } from "../../outline/scale";
import { useLegend } from "../../state/resources";
import { ClassList } from "../../ui/classes";
import { type Choices, Segments } from "../../ui/controls";
import { Measurements, VerdictNotice, Warnings } from "../../ui/findings";
import { Card, Facts } from "../../ui/layout";
import { modelName, moment } from "../../ui/words";
import { Frames } from "../../viewer/Frames";
import { JobViewer } from "../../viewer/JobViewer";
import { OpacitySlider, USUAL_OPACITY } from "../../viewer/Overlay";
import { Downloads } from "./Downloads";
import { LoopSummary, Profiles, Regions } from "./Figures";

const CHARTS: Record<string, string> = { "features.png": "Feature maps", "scatter.png": "Scatter" };
const SOURCES = {
  given: "set by hand",
  mask_length: "from the outline’s length",
  dicom: "from the DICOM file",
  file: "from the file",
};

export function ScanResult({ job, whole, scan }: { job: Job; whole: Result; scan?: Scan }) {
  const legend = useLegend(job);
  const [view, setView] = useState("");
  const [frame, setFrame] = useState(0);
  const [hidden, onHidden] = useState<number[]>([]);
  const [opacity, setOpacity] = useState(USUAL_OPACITY);
  const result = whole.frames?.[frame] ?? whole;
  const { model } = result;
  const { spacing_mm: spacing, spacing_source: source } = result.scan;
  const charts: Choices = Object.entries(CHARTS).filter(([name]) => name in job.artifacts);
  return (
    <>
      <div class="workspace">
        <div class="lightbox">
          <div class="toolbar">
            {charts.length > 0 && (
              <Segments
                label="View"
                choices={[["", "Scan"], ...charts]}
                value={view}
                onValue={setView}
              />
            )}
            {!view && (
              <div class="row last">
                <OpacitySlider value={opacity} onValue={setOpacity} />
              </div>
            )}
          </div>
          {view ? (
            <div class="viewer plot">
              <img
                key={view}
                src={job.artifacts[view]}
                alt={`${CHARTS[view]} of contrast and energy`}
              />
            </div>
          ) : (
            <JobViewer job={job} result={result} hidden={hidden} opacity={opacity} />
          )}
          <Frames frame={frame} frames={whole.frames?.length ?? 1} onFrame={setFrame} />
        </div>
        <div class="panel">
          <div class="cards" tabIndex={0} role="group" aria-label="Findings">
            <Card
              title={whole.frames ? `Frame ${frame}` : result.classes ? "Texture classes" : "Found"}
            >
              {legend && (
                <ClassList result={result} legend={legend} hidden={hidden} onHidden={onHidden} />
              )}
              <VerdictNotice result={result} />
              <Warnings result={result} />
            </Card>
            <Card title="Measurements">
              <Measurements result={result} />
            </Card>
            <Downloads job={job} scan={scan} frame={whole.frames ? frame : undefined} />
          </div>
        </div>
      </div>
      <div class="grid">
        {legend && <Profiles result={result} legend={legend} />}
        <LoopSummary result={whole} />
        <Regions result={result} />
        <Card title="How it was made" class="wide">
          <Facts
            rows={[
              ["Model", model && modelName(model)],
              ["Trained on", model?.trained_on],
              [
                "Scale",
                spacing && source ? `${spacingWords(spacing)}, ${SOURCES[source]}` : "None",
              ],
              ["File", scan?.name],
              ["Frame", !whole.frames && result.scan.frames > 1 && `${result.scan.frame}`],
              ["Batch", job.batch],
              ["Finished", job.finished_at && moment(job.finished_at)],
            ]}
          />
          <details>
            <summary>Parameters</summary>
            <Facts
              rows={Object.entries(result.params).map(([name, value]) => [
                name,
                `${value ?? "none"}`,
              ])}
            />
          </details>
        </Card>
      </div>
    </>
  );
}
