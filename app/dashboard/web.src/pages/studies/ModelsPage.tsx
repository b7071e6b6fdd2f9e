import { BrainCircuit, Download, Star, Trash2, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { form, send } from "../../api/client";
import type { Dataset, Job, Model } from "../../api/types";
import { useChanges } from "../../state/live";
import { useAll, useAnalyses } from "../../state/resources";
import { link } from "../../state/route";
import { may } from "../../state/session";
import { AnalysisSelect } from "../../ui/choosing";
import {
  Button,
  Check,
  FileButton,
  Form,
  Input,
  LinkButton,
  Select,
  useAction,
} from "../../ui/controls";
import { JobAction, Status } from "../../ui/jobs";
import { Badge, Card, Empty, Heading, PagedTable, Pending, Table } from "../../ui/layout";
import { toast } from "../../ui/messages";
import { analysisName, count, day, joined, modelName, moment } from "../../ui/words";
import { useJobs } from "../worklist/useJobs";

export function ModelsPage({ dataset }: { dataset: string | null }) {
  const models = useAll<Model>("/v1/models");
  const datasets = useAll<Dataset>("/v1/datasets").value;
  const trainings = useJobs({ kind: "training" }, 10);
  const { run } = useAction();
  useChanges(
    (change) =>
      (!change || (change.kind === "training" && change.status === "succeeded")) && models.reload(),
  );

  async function add(files: File[]) {
    for (const file of files) {
      toast(`Added ${modelName(await send<Model>("POST", "/v1/models", form({ file })))}.`);
      models.reload();
    }
  }

  function trainingRow(job: Job) {
    const made = models.value?.find(({ id }) => id === job.model_id);
    return (
      <tr key={job.id} data-job={job.id}>
        <td class="text">
          <a class="whole" href={link("jobs", job.id)}>
            {made ? `Report on ${modelName(made)}` : analysisName(job.analysis)}
          </a>
          <small>
            {joined(
              datasets?.find(({ id }) => id === job.dataset_id)?.name,
              moment(job.created_at),
            )}
          </small>
          {job.status === "failed" && <small class="fault">{job.error?.detail}</small>}
        </td>
        <td>
          <Status job={job} />
        </td>
        <td class="actions">
          <JobAction job={job} />
        </td>
      </tr>
    );
  }

  return (
    <>
      <Heading
        title="Models"
        note="A job that names no model uses its analysis’s default."
        actions={
          may("operator") && (
            <FileButton icon={Upload} onFiles={(files) => run(() => add(files))}>
              Add a model file
            </FileButton>
          )
        }
      />
      <div class="card">
        {models.value ? (
          <Table
            label="Table of models"
            class="models"
            columns={["Model", "Analysis", "Trained on", "Added", ".Actions"]}
          >
            {models.value.map((model) => (
              <ModelRow key={model.id} model={model} onChanged={models.reload} />
            ))}
          </Table>
        ) : (
          <Pending of={models} />
        )}
      </div>
      <div class={may("operator") ? "columns" : ""}>
        <Card flush title="Training">
          <PagedTable
            of={trainings}
            label="Table of training jobs"
            columns={["Study", "Status", ".Actions"]}
            empty={
              <Empty
                icon={BrainCircuit}
                title="Nothing has been trained here"
                note="Verdicts need a model trained on diagnosed scans from your own scanner."
              />
            }
            row={trainingRow}
          />
        </Card>
        {may("operator") && datasets && <Train datasets={datasets} first={dataset} />}
      </div>
    </>
  );
}

export function DefaultChoice({ model, onChosen }: { model: Model; onChosen: () => void }) {
  if (model.default)
    return (
      <Badge tone="info" icon={Star}>
        Default
      </Badge>
    );
  if (!may("admin")) return null;
  return (
    <Button
      icon={Star}
      onClick={() => send("POST", `/v1/models/${model.id}/default`).then(onChosen)}
    >
      Make default
    </Button>
  );
}

function ModelRow({ model, onChanged }: { model: Model; onChanged: () => void }) {
  const [name, path] = [modelName(model), `/v1/models/${model.id}`];
  return (
    <tr>
      <td class="text">
        <strong>{name}</strong>
        <small>{joined(model.bundled && "Bundled", model.id.slice(0, 8))}</small>
      </td>
      <td>{analysisName(model.analysis)}</td>
      <td class="prose note">{model.trained_on}</td>
      <td>{day(model.created_at)}</td>
      <td class="actions">
        <div class="row end">
          <DefaultChoice model={model} onChosen={onChanged} />
          {may("operator") && (
            <LinkButton
              tone="quiet"
              icon={Download}
              label={`Download ${name}`}
              href={`${path}/file`}
              download=""
            />
          )}
          {may("admin") && (
            <Button
              tone="quiet"
              icon={Trash2}
              label={`Withdraw ${name}`}
              disabled={model.bundled || model.default}
              confirm={{
                title: "Withdraw this model?",
                text: "New jobs cannot use it. Its results stay.",
                yes: "Withdraw",
              }}
              onClick={() => send("DELETE", path).then(onChanged)}
            />
          )}
        </div>
      </td>
    </tr>
  );
}

function Train({ datasets, first }: { datasets: Dataset[]; first: string | null }) {
  const trainable = useAnalyses()?.filter((one) => one.trainable) ?? [];
  const [order, setOrder] = useState({
    dataset_id: first ?? datasets[0]?.id ?? "",
    analysis: "tendon",
    name: "",
    search: false,
  });
  const field = (name: "dataset_id" | "analysis" | "name") => ({
    value: order[name],
    onValue: (value: string) => setOrder({ ...order, [name]: value }),
  });
  const dataset = datasets.find(({ id }) => id === order.dataset_id);
  const counts =
    dataset &&
    `${count(dataset.scans, "scan")}: ${dataset.labelled} outlined, ${dataset.diagnosed} diagnosed, of ${count(dataset.subjects, "subject")}.`;
  return (
    <Card title="Train a model">
      {datasets.length ? (
        <Form
          class="stack"
          onSubmit={() =>
            send("POST", "/v1/models", order).then(() => toast("Training is queued."))
          }
        >
          <Select
            label="Dataset"
            hint={counts}
            choices={datasets.map(({ id, name }) => [id, name])}
            {...field("dataset_id")}
          />
          <div class="pairs">
            <AnalysisSelect among={trainable} {...field("analysis")} />
            <Input label="Name" required placeholder="achilles-2027" {...field("name")} />
          </div>
          <Check checked={order.search} onChecked={(search) => setOrder({ ...order, search })}>
            Search for the best settings (slower)
          </Check>
          <Button submit tone="primary" icon={BrainCircuit}>
            Train
          </Button>
        </Form>
      ) : (
        <>
          <p class="note">
            Training takes a dataset: a folder of scans that you outline and diagnose.
          </p>
          <LinkButton icon={Upload} href={link("upload")}>
            Upload a folder
          </LinkButton>
        </>
      )}
    </Card>
  );
}
