import { BrainCircuit, Download, Gauge, PenLine, Play, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { send } from "../../api/client";
import type { Dataset, Job, Scan } from "../../api/types";
import { useAll, useAnalyses, useResource } from "../../state/resources";
import { go, link } from "../../state/route";
import { may } from "../../state/session";
import { AnalysisSelect, ModelSelect } from "../../ui/choosing";
import { Button, LinkButton } from "../../ui/controls";
import { DiagnosisBadge, Thumbnail } from "../../ui/jobs";
import { Badge, Card, Heading, Pager, Pending, Stat } from "../../ui/layout";
import { joined, moment, place } from "../../ui/words";

const AT_ONCE = 48;

export function DatasetPage({ id }: { id: string }) {
  const path = `/v1/datasets/${encodeURIComponent(id)}`;
  const loaded = useResource<Dataset>(path);
  const members = useAll<Scan>(`/v1/scans?dataset_id=${encodeURIComponent(id)}`);
  const [start, setStart] = useState(0);
  const dataset = loaded.value;
  if (!dataset) return <Pending of={loaded} page="Dataset" />;
  const scans = members.value?.toReversed() ?? [];
  const next = scans.find((scan) => !scan.mask_sha256) ?? scans.find((scan) => !scan.diagnosis);
  const of = `of ${dataset.scans}`;
  const actions = may("operator") && (
    <>
      {next && (
        <LinkButton tone="primary" icon={PenLine} href={link("scans", next.id)}>
          Outline and diagnose
        </LinkButton>
      )}
      <LinkButton
        tone={next ? undefined : "primary"}
        icon={BrainCircuit}
        href={link("models", "", { dataset: id })}
      >
        Train a model
      </LinkButton>
      <LinkButton icon={Download} href={`${path}/file`} download="">
        Download
      </LinkButton>
      {may("admin") && (
        <Button
          icon={Trash2}
          label="Delete the dataset"
          confirm={{
            title: "Delete this dataset?",
            text: "Its scans and their results are removed for good. Trained models stay.",
            yes: "Delete",
          }}
          onClick={() => send("DELETE", path).then(() => go(link("datasets")))}
        />
      )}
    </>
  );
  return (
    <>
      <Heading
        title={dataset.name}
        note={`Uploaded ${moment(dataset.created_at)}`}
        back={["Datasets", link("datasets")]}
        actions={actions}
      />
      <div class="stats">
        <Stat name="Scans" value={dataset.scans} />
        <Stat name="Outlined" value={dataset.labelled} note={of} />
        <Stat name="Diagnosed" value={dataset.diagnosed} note={of} />
        <Stat name="Subjects" value={dataset.subjects} />
      </div>
      {may("operator") && <RunOnAll path={path} name={dataset.name} />}
      <Card
        title="Scans"
        actions={
          <Pager
            previous={start ? () => setStart(start - AT_ONCE) : undefined}
            next={start + AT_ONCE < scans.length ? () => setStart(start + AT_ONCE) : undefined}
          />
        }
      >
        {!members.value && <Pending of={members} />}
        <ul class="gallery">
          {scans.slice(start, start + AT_ONCE).map((scan) => (
            <li key={scan.id}>
              <Thumbnail scanId={scan.id} side={200} />
              <div class="text">
                {may("operator") ? (
                  <a class="whole" href={link("scans", scan.id)}>
                    {scan.name ?? "Scan"}
                  </a>
                ) : (
                  scan.name
                )}
                <small>{joined(scan.subject, place(scan)) || "No subject"}</small>
              </div>
              <div class="row">
                {scan.mask_sha256 ? <Badge tone="info">Outlined</Badge> : <Badge>No outline</Badge>}
                {scan.diagnosis && <DiagnosisBadge label={scan.diagnosis} />}
              </div>
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}

function RunOnAll({ path, name }: { path: string; name: string }) {
  const analyses = useAnalyses() ?? [];
  const [{ analysis, model }, setMethod] = useState({ analysis: "tendon", model: "" });
  const order = { analysis, model: model || null };
  async function analyse() {
    const batch = `${name.slice(0, 150)}, ${new Date().toLocaleString()}`;
    await send("POST", `${path}/jobs`, { ...order, batch });
    go(link("", "", { batch }));
  }
  const evaluate = async () =>
    go(link("jobs", (await send<Job>("POST", `${path}/evaluations`, order)).id));
  return (
    <Card title="Run on every scan">
      <div class="row bottom">
        <AnalysisSelect
          among={analyses}
          value={analysis}
          onValue={(analysis) => setMethod({ analysis, model: "" })}
        />
        <ModelSelect
          analysis={analysis}
          value={model}
          onValue={(model) => setMethod({ analysis, model })}
        />
        <Button icon={Play} onClick={analyse}>
          Analyse all
        </Button>
        {analyses.find(({ name }) => name === analysis)?.trainable && (
          <Button icon={Gauge} onClick={evaluate}>
            Score the model
          </Button>
        )}
      </div>
    </Card>
  );
}
