import { PenLine, Trash2, TrendingUp } from "lucide-preact";
import { send } from "../../api/client";
import type { Job, Scan } from "../../api/types";
import { useJob, useResource } from "../../state/resources";
import { go, link } from "../../state/route";
import { may } from "../../state/session";
import { Button, LinkButton } from "../../ui/controls";
import { JobAction, Status, unfinished } from "../../ui/jobs";
import { Card, Heading, Notice, Pending, Spinner } from "../../ui/layout";
import { analysisName, capital, dayWritten, joined, moment, place } from "../../ui/words";
import { ScanResult } from "./ScanResult";
import { StudyResult } from "./StudyResult";

export function JobPage({ id }: { id: string }) {
  const loaded = useJob(id);
  const job = loaded.value;
  const scan = useResource<Scan>(job?.scan_id && `/v1/scans/${job.scan_id}`).value;
  if (!job) return <Pending of={loaded} page="Result" />;
  const when = job.acquired_at
    ? `scanned ${dayWritten(job.acquired_at)}`
    : `received ${moment(job.created_at)}`;
  return (
    <>
      <Heading
        title={job.subject ?? job.reference ?? scan?.name ?? capital(job.kind)}
        note={joined(analysisName(job.analysis), place(job), when, job.subject && job.reference)}
        back={job.scan_id ? ["Worklist", "#/"] : ["Models", link("models")]}
        actions={<Actions job={job} />}
      />
      {job.result ? (
        <ScanResult job={job} whole={job.result} scan={scan} />
      ) : job.report ? (
        <StudyResult job={job} text={job.report.text} />
      ) : (
        <Card title="Status" actions={<Status job={job} />}>
          {job.error && <Notice tone="bad">{job.error.detail}</Notice>}
          {job.status === "cancelled" && (
            <p class="note">The job was cancelled. A retry queues it again.</p>
          )}
          {unfinished(job) && (
            <>
              <Spinner />
              <p class="note centred">
                The result appears here by itself. You may leave this page.
              </p>
            </>
          )}
        </Card>
      )}
    </>
  );
}

function Actions({ job }: { job: Job }) {
  // A scan goes whole, or its picture would stay in the store with nothing that shows it.
  const removal = job.scan_id
    ? {
        path: `/v1/scans/${job.scan_id}`,
        what: "scan",
        text: "The scan, its outline and every result of it are removed for good.",
      }
    : {
        path: `/v1/jobs/${job.id}`,
        what: "report",
        text: "The job and its report are removed for good. A trained model stays.",
      };
  return (
    <>
      <JobAction job={job} />
      {job.subject && (
        <LinkButton icon={TrendingUp} href={link("subjects", job.subject)}>
          Trend
        </LinkButton>
      )}
      {job.scan_id && may("operator") && (
        <LinkButton icon={PenLine} href={link("scans", job.scan_id, { job: job.id })}>
          Adjust
        </LinkButton>
      )}
      {may("admin") && (
        <Button
          icon={Trash2}
          label={`Delete the ${removal.what}`}
          confirm={{ title: `Delete this ${removal.what}?`, text: removal.text, yes: "Delete" }}
          onClick={() => send("DELETE", removal.path).then(() => go(link("")))}
        />
      )}
    </>
  );
}
