import { BrainCircuit } from "lucide-preact";
import type { Job, Legend, Result, Scan } from "../../api/types";
import { useLegend, useResource } from "../../state/resources";
import { link } from "../../state/route";
import { ShareBar, shares } from "../../ui/classes";
import { DiagnosisBadge, JobAction, Status, Thumbnail } from "../../ui/jobs";
import {
  analysisName,
  capital,
  clock,
  day,
  joined,
  measurement,
  modelName,
  percent,
  place,
} from "../../ui/words";

export const COLUMNS = [
  ".Picture",
  "Subject",
  "Analysis",
  "Status",
  "Result",
  "Received",
  ".Actions",
];
const LEADING = ["skin_to_bone_median_mm", "mean_contrast"];

export function JobRow({ job }: { job: Job }) {
  const unnamed = !job.subject && !job.reference;
  const file = useResource<Scan>(unnamed && job.scan_id && `/v1/scans/${job.scan_id}`).value?.name;
  const title = job.subject ?? job.reference ?? file ?? (job.scan_id ? "Scan" : capital(job.kind));
  const { result } = job;
  const legend = useLegend(job);
  return (
    <tr data-job={job.id}>
      <td>
        {/* Figures first: a page of pictures would keep the legend waiting. */}
        {job.scan_id && (legend || !result) ? (
          <Thumbnail scanId={job.scan_id} job={job} />
        ) : (
          <span class="thumbnail plain">
            {!job.scan_id && <BrainCircuit size={20} aria-hidden />}
          </span>
        )}
      </td>
      <td class="text">
        <a class="whole" href={link("jobs", job.id)}>
          {title}
        </a>
        <small>
          {joined(place(job), job.subject && job.reference, job.batch && `batch ${job.batch}`)}
        </small>
      </td>
      <td>
        {analysisName(job.analysis)}
        <small>
          {joined(
            result?.model && modelName(result.model),
            result?.summary && `${result.scan.frames} frames`,
          )}
        </small>
      </td>
      <td>
        <Status job={job} />
      </td>
      <td class="outcome">
        {job.status === "failed" && <small class="fault">{job.error?.detail}</small>}
        {result && legend && <Outcome result={result} legend={legend} />}
        {job.report && <small>Study report</small>}
      </td>
      <td>
        {clock(job.created_at)}
        <small>{day(job.created_at)}</small>
      </td>
      <td class="actions">
        <JobAction job={job} />
      </td>
    </tr>
  );
}

function Outcome({ result, legend }: { result: Result; legend: Legend }) {
  const warned = result.warnings.some(({ code }) => code !== "no_verdict");
  const parts = shares(result, legend).flatMap(({ entry, share }) =>
    share === undefined ? [] : `${result.classes ? "" : `${entry.name} `}${percent(share)}`,
  );
  const figure = (key: string) =>
    result.summary ? result.summary[key]?.median : result.measurements[key];
  const leading = LEADING.find((key) => figure(key) !== undefined);
  return (
    <div class="row">
      <div>
        {result.classes && <ShareBar result={result} legend={legend} />}
        {leading && `${measurement(leading).name} ${measurement(leading).write(figure(leading)!)}`}
        <small class="figure">{joined(...parts, warned && "has warnings")}</small>
      </div>
      {result.verdict && <DiagnosisBadge {...result.verdict} />}
    </div>
  );
}
