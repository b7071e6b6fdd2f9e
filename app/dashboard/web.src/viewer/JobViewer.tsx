import { address, request } from "../api/client";
import type { Job, Result } from "../api/types";
import { useLegend, useLoaded } from "../state/resources";
import { Notice } from "../ui/layout";
import { decodeLabels } from "./labels";
import { Overlay } from "./Overlay";
import { Viewer } from "./Viewer";

interface Props {
  job: Job;
  /** The job's result or, in a loop, that of the frame to show. */
  result: Result;
  label?: string;
  hidden?: number[];
  opacity?: number;
}

export function JobViewer({ job, result, label, ...look }: Props) {
  const legend = useLegend(job);
  const { frame, rows, columns, area } = result.scan;
  const labels = useLoaded(
    legend && !result.lines && address(job.artifacts["labels.png"]!, { frame }),
    async (path) => decodeLabels(await (await request(path)).blob(), legend!),
  );
  const src = address(`/v1/scans/${job.scan_id}/picture.png`, { job_id: job.id, frame });
  return (
    <>
      {labels.error && <Notice tone="bad">The classes did not load. {labels.error.message}</Notice>}
      <Viewer src={src} rows={rows} columns={columns} focus={area} label={label}>
        {legend && <Overlay result={result} legend={legend} labels={labels.value} {...look} />}
      </Viewer>
    </>
  );
}
