// The parts of a job that several pages show.
import { Ban, Check, CircleAlert, Clock, LoaderCircle, RotateCw, X } from "lucide-preact";
import { address, send } from "../api/client";
import type { Job, Verdict } from "../api/types";
import { may } from "../state/session";
import { Button } from "./controls";
import { Badge } from "./layout";
import { capital } from "./words";

export const STATUSES = {
  queued: { name: "Queued", tone: "", icon: Clock },
  running: { name: "Running", tone: "info spinning", icon: LoaderCircle },
  succeeded: { name: "Done", tone: "good", icon: Check },
  failed: { name: "Failed", tone: "bad", icon: CircleAlert },
  cancelled: { name: "Cancelled", tone: "", icon: Ban },
} as const;

export const unfinished = (job: Job) => job.status === "queued" || job.status === "running";

export function Status({ job }: { job: Pick<Job, "status" | "progress"> }) {
  const { name, ...look } = STATUSES[job.status];
  const measured = job.status === "running" && job.progress > 0;
  return (
    <div class="status">
      <Badge {...look}>
        {name}
        {measured && ` ${Math.floor(100 * job.progress)}%`}
      </Badge>
      {measured && <progress value={job.progress} aria-label="Progress" />}
    </div>
  );
}

export function JobAction({ job }: { job: Job }) {
  if (!may("operator") || job.status === "succeeded") return null;
  const [verb, icon] = unfinished(job) ? ["cancel", X] : ["retry", RotateCw];
  return (
    <Button icon={icon} onClick={() => send("POST", `/v1/jobs/${job.id}/${verb}`)}>
      {capital(verb)}
    </Button>
  );
}

export const DiagnosisBadge = ({ label }: Pick<Verdict, "label">) => (
  <Badge tone={label === "healthy" ? "good" : "warn"}>{capital(label)}</Badge>
);

export function Thumbnail({
  scanId,
  job,
  side = 80,
}: {
  scanId: string;
  job?: Job;
  side?: number;
}) {
  // The status is in the address so that the classes appear once there are some.
  const src = address(`/v1/scans/${scanId}/thumbnail.jpg`, {
    job_id: job?.id,
    side: side * Math.min(Math.round(devicePixelRatio) || 1, 2),
    done: job?.status === "succeeded" || null,
  });
  return <img class="thumbnail" src={src} alt="" loading="lazy" fetchPriority="low" />;
}
