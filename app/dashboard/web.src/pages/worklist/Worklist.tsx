import { Download, Inbox, SearchX, Upload } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { address, request, saveAs } from "../../api/client";
import type { Scan } from "../../api/types";
import { useChanges, workers } from "../../state/live";
import { useAnalyses, usePaged, usePolling } from "../../state/resources";
import { go, link, route } from "../../state/route";
import { may } from "../../state/session";
import { Button, type Choices, Input, LinkButton, Select } from "../../ui/controls";
import { STATUSES } from "../../ui/jobs";
import { Empty, Heading, Notice, PagedTable, Stat } from "../../ui/layout";
import { analysisName } from "../../ui/words";
import { COLUMNS, JobRow } from "./JobRow";
import { useJobs } from "./useJobs";
import { Waiting } from "./Waiting";

const FILTERS = ["search", "status", "analysis", "batch"];
const TYPING_MS = 200;

export function Worklist() {
  const { query } = route.use();
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name) ?? ""]));
  const filtered = Object.values(filters).some(Boolean);
  const jobs = useJobs(filters);
  const waiting = usePaged<Scan>("/v1/scans?waiting=mask", 6);
  usePolling(waiting);
  useChanges((change) => (!change || change.status === "queued") && waiting.reload());

  async function saveTable() {
    const table = await request(address("/v1/jobs", filters), { headers: { Accept: "text/csv" } });
    saveAs("jobs.csv", await table.blob());
  }

  const upload = may("operator") && (
    <LinkButton tone="primary" icon={Upload} href={link("upload")}>
      Upload scans
    </LinkButton>
  );
  const empty = filtered ? (
    <Empty icon={SearchX} title="No job matches" note="Try fewer words, or clear the filters." />
  ) : (
    <Empty
      icon={Inbox}
      title="No jobs yet"
      note="Scans appear here as they arrive, by upload or from a PACS."
    />
  );
  return (
    <>
      <Heading title="Worklist" note="Every job, newest first, as it happens." actions={upload} />
      <Load />
      <Waiting scans={waiting} />
      <section class="card" aria-label="Jobs">
        <header class="filters">
          <Filters filters={filters} />
          {filtered && (
            <LinkButton tone="quiet" href={link("")}>
              Clear filters
            </LinkButton>
          )}
          <div class="row last">
            <Button icon={Download} onClick={saveTable}>
              CSV
            </Button>
          </div>
        </header>
        {jobs.value && jobs.error && jobs.error.status > 0 && (
          <Notice tone="bad" title="This list is out of date">
            {jobs.error.message}
          </Notice>
        )}
        <PagedTable
          of={jobs}
          label="Table of jobs"
          class="jobs"
          columns={COLUMNS}
          empty={empty}
          row={(job) => <JobRow key={job.id} job={job} />}
        />
      </section>
    </>
  );
}

function Filters({ filters }: { filters: Record<string, string> }) {
  const [typed, setTyped] = useState<string>();
  const set = (name: string) => (value: string) =>
    go(link("", "", { ...filters, [name]: value }), "replace");
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => (set("search")(typed), setTyped(undefined)), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, filters.status, filters.analysis]);
  const statuses: Choices = Object.entries(STATUSES).map(([status, { name }]) => [status, name]);
  const analyses: Choices = useAnalyses()?.map(({ name }) => [name, analysisName(name)]) ?? [];
  return (
    <>
      <Input
        label="Search"
        bare
        type="search"
        placeholder="Search subject, reference, batch or file"
        value={typed ?? filters.search!}
        onValue={setTyped}
      />
      <Select
        label="Status"
        bare
        choices={[["", "Any status"], ...statuses]}
        value={filters.status!}
        onValue={set("status")}
      />
      <Select
        label="Analysis"
        bare
        choices={[["", "Any analysis"], ...analyses]}
        value={filters.analysis!}
        onValue={set("analysis")}
      />
      {filters.batch && <span class="badge info">Batch {filters.batch}</span>}
    </>
  );
}

function Load() {
  const now = workers.use();
  const forScans = now?.items.filter(({ lane }) => lane === "scans");
  const waited = Math.round(now?.queue.oldest_seconds ?? 0);
  return (
    <div class="stats">
      <Stat
        name="Queued"
        value={now?.queue.queued.toLocaleString("en")}
        note={now && "jobs waiting for a worker"}
      />
      <Stat
        name="Longest wait"
        value={now && (waited < 120 ? `${waited} s` : `${Math.round(waited / 60)} min`)}
        note={now && "of the oldest in the queue"}
      />
      <Stat name="Running" value={now?.queue.running} note={now && "jobs in hand"} />
      <Stat
        name="Workers"
        value={forScans?.length}
        warn={forScans?.length === 0}
        note={
          forScans &&
          (forScans.length
            ? `${forScans.filter((one) => !one.job_id).length} idle`
            : "none is ready, so jobs wait")
        }
      />
    </div>
  );
}
