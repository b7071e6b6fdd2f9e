import { Files, FolderOpen, Upload, UploadCloud, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { useAnalyses } from "../../state/resources";
import { go, route } from "../../state/route";
import { AnalysisSelect, DetailFields, ModelSelect, NO_DETAILS } from "../../ui/choosing";
import { Button, Check, FileButton, Form, Input, LinkButton } from "../../ui/controls";
import { Badge, Card, Heading, Table } from "../../ui/layout";
import { toast } from "../../ui/messages";
import { count, joined, size } from "../../ui/words";
import { chosen, dropped, isArchive, isTable, paired, type Picked } from "./files";
import { inFlight, sendDatasets, sendings, sendScans } from "./sending";

const MOST_LISTED = 200;

export function UploadPage() {
  const analyses = useAnalyses() ?? [];
  const [files, setFiles] = useState<Picked[]>([]);
  const [hovering, setHovering] = useState(false);
  const [method, setMethod] = useState({ analysis: "tendon", model: "" });
  const [details, setDetails] = useState(NO_DETAILS);
  const [spacing, setSpacing] = useState("");
  const [together, setTogether] = useState<boolean>();
  const [name, setName] = useState("");

  const analysis = analyses.find(({ name }) => name === method.analysis);
  const items = paired(files);
  const folder = files.find(({ path }) => path.includes("/"))?.path.split("/")[0];
  const mustBeDataset = files.some((picked) => isTable(picked) || isArchive(picked));
  const asDataset = mustBeDataset || (together ?? !!folder);
  const usualName = folder ?? files.find(isArchive)?.file.name.slice(0, -4) ?? "Dataset";

  function take(more: Picked[]) {
    if (!more.length) toast("There are no files in that. Choose the scans themselves.", "bad");
    setFiles((old) => [...new Map([...old, ...more].map((one) => [one.path, one])).values()]);
  }

  function start() {
    const here = route.get();
    const sent = asDataset
      ? sendDatasets(files, name.trim() || usualName)
      : sendScans(items, {
          ...method,
          analysis: analysis!,
          fields: { ...details, spacing_mm: spacing },
        });
    // The next files may be another subject's, at another depth.
    setFiles([]);
    setDetails(NO_DETAILS);
    setSpacing("");
    setName("");
    sent.then(
      ([only, ...others]) =>
        only?.done && !others.length && route.get() === here && go(only.done.href),
    );
  }

  return (
    <>
      <Heading title="Upload" note="DICOM, pictures or clips; one scan, or a whole folder." />
      <div class="columns">
        <div class="stack">
          <div
            class={`drop ${hovering ? "hovering" : ""}`}
            onDragOver={() => setHovering(true)}
            onDragLeave={() => setHovering(false)}
            onDrop={({ dataTransfer }) => {
              setHovering(false);
              dropped(dataTransfer!).then(take, () =>
                toast("Those files cannot be read. Copy them to this computer.", "bad"),
              );
            }}
          >
            <UploadCloud size={32} aria-hidden />
            <strong>Drop scans or a folder here</strong>
            <p class="note">
              You outline tendons in the next step, unless NAME_mask.png, NAME.json or NAME.roi
              comes with the scan.
            </p>
            <div class="row">
              <FileButton icon={Files} onFiles={(files) => take(chosen(files))}>
                Choose files
              </FileButton>
              <FileButton icon={FolderOpen} folder onFiles={(files) => take(chosen(files))}>
                Choose a folder
              </FileButton>
            </div>
          </div>
          {files.length > 0 && (
            <Card
              flush
              title={`Ready: ${count(files.length, "file")}`}
              note={items.length > MOST_LISTED && `The first ${MOST_LISTED} scans are listed.`}
              actions={
                <Button tone="quiet" onClick={() => setFiles([])}>
                  Remove all
                </Button>
              }
            >
              <Table label="Files to upload" columns={["File", "Size", ".Actions"]}>
                {items.slice(0, MOST_LISTED).map(({ path, file, mask, fault }) => (
                  <tr key={path}>
                    <td class="text">
                      {path}
                      <small class={fault && "fault"}>
                        {fault ?? (mask && `with ${mask.file.name}`)}
                      </small>
                    </td>
                    <td>{size(file.size)}</td>
                    <td class="actions">
                      <Button
                        tone="quiet"
                        icon={X}
                        label={`Remove ${path}`}
                        onClick={() =>
                          setFiles(files.filter((one) => one.path !== path && one !== mask))
                        }
                      />
                    </td>
                  </tr>
                ))}
              </Table>
            </Card>
          )}
          <Progress />
        </div>
        <Card title="What to do with them">
          <Form class="stack" onSubmit={start}>
            {asDataset ? (
              <Input
                label="Name of the dataset"
                placeholder={usualName}
                hint="Subjects, scales and diagnoses come from scans.csv, or are set scan by scan."
                value={name}
                onValue={setName}
              />
            ) : (
              <>
                <div class="pairs">
                  <AnalysisSelect
                    among={analyses}
                    value={method.analysis}
                    onValue={(analysis) => setMethod({ analysis, model: "" })}
                  />
                  <ModelSelect
                    {...method}
                    value={method.model}
                    onValue={(model) => setMethod({ ...method, model })}
                  />
                </div>
                <p class="note">{analysis?.summary}</p>
                <DetailFields value={details} onValue={setDetails} />
                <Input
                  label="Pixel size, mm"
                  type="number"
                  min={0}
                  hint="All optional. DICOM files bring their own, and you can set the scale on the ruler."
                  value={spacing}
                  onValue={setSpacing}
                />
              </>
            )}
            <Check checked={asDataset} disabled={mustBeDataset} onChecked={setTogether}>
              Keep together as a dataset
            </Check>
            <Button submit tone="primary" icon={Upload} disabled={!items.length || !analysis}>
              Upload
            </Button>
          </Form>
        </Card>
      </div>
    </>
  );
}

function Progress() {
  const rows = sendings.use();
  if (!rows.length) return null;
  const [failed, going] = [rows.filter((row) => row.error), rows.filter(inFlight)];
  const done = rows.length - failed.length - going.length;
  // In a long list, what needs attention must not be among what is left out.
  const listed = rows.length > MOST_LISTED ? [...failed, ...going.slice(0, MOST_LISTED)] : rows;
  return (
    <Card
      flush
      title="Uploads"
      note={
        <span role="status">
          {joined(
            `${done} done`,
            !!failed.length && `${failed.length} failed`,
            !!going.length && `${going.length} to go`,
          )}
        </span>
      }
      actions={
        <Button tone="quiet" onClick={() => sendings.set(going)}>
          Clear finished
        </Button>
      }
    >
      <Table label="Table of uploads" columns={["File", "Status", ".Actions"]}>
        {listed.map(({ name, progress, done, error, remedy }) => (
          <tr>
            <td class="text">
              {name}
              <small class="fault">{error}</small>
            </td>
            <td>
              {error && <Badge tone="bad">Not taken</Badge>}
              {done && <Badge tone="good">{done.words}</Badge>}
              {!error && !done && <progress value={progress} aria-label={`Sending ${name}`} />}
            </td>
            <td class="actions">
              {done && <LinkButton href={done.href}>{done.action}</LinkButton>}
              {remedy && (
                <Button onClick={() => remedy.run().then((href) => href && go(href))}>
                  {remedy.action}
                </Button>
              )}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}
