import { Download } from "lucide-preact";
import { address, request, saveAs } from "../../api/client";
import type { Job, Scan } from "../../api/types";
import { may } from "../../state/session";
import { Button, LinkButton } from "../../ui/controls";
import { Card } from "../../ui/layout";

const MEANINGS: Record<string, string> = {
  "report.pdf": "Report",
  "report.html": "Report",
  "overlay.png": "Overlay",
  "labels.png": "Label map",
  "features.png": "Feature maps",
  "features.npz": "Feature arrays",
  "scatter.png": "Scatter",
  "seg.dcm": "DICOM segmentation",
  "sr.dcm": "DICOM report",
  "sc.dcm": "DICOM capture",
  "pdf.dcm": "DICOM PDF",
};

const rank = ([name]: string[]) => [...Object.keys(MEANINGS), name].indexOf(name!);
const inOrder = (artifacts: Job["artifacts"]) =>
  Object.entries(artifacts).sort((one, other) => rank(one) - rank(other));

const Name = ({ meaning, file }: { meaning?: string; file: string }) => (
  <span class="text">
    {meaning ?? file}
    {meaning && <small>{file}</small>}
  </span>
);

export function Downloads({ job, scan, frame }: { job: Job; scan?: Scan; frame?: number }) {
  const prefix = job.id.slice(0, 8);
  // Fetched, not linked, so that a refusal is shown with its reason.
  const save = (name: string, path: string) => async () =>
    saveAs(`${prefix}-${name}`, await (await request(address(path, { frame }))).blob());
  const json = () => new Blob([JSON.stringify(job.result, null, 2)], { type: "application/json" });
  return (
    <Card
      title="Downloads"
      note={frame !== undefined && `Pictures and reports are of frame ${frame}.`}
    >
      <div class="downloads">
        {inOrder(job.artifacts).map(([name, path]) => (
          <Button icon={Download} onClick={save(name, path)}>
            <Name meaning={MEANINGS[name]} file={name} />
          </Button>
        ))}
        {job.result && (
          <Button icon={Download} onClick={() => saveAs(`${prefix}-result.json`, json())}>
            <Name meaning="Every figure" file="result.json" />
          </Button>
        )}
        {scan && may("operator") && (
          <LinkButton icon={Download} href={`/v1/scans/${scan.id}/file`} download="">
            <Name meaning="Original scan" file="as it was sent" />
          </LinkButton>
        )}
        {job.kind === "training" && may("operator") && (
          <LinkButton icon={Download} href={`/v1/models/${job.model_id}/file`} download="">
            <Name meaning="Model" file=".sonomap" />
          </LinkButton>
        )}
      </div>
    </Card>
  );
}
