import { FolderOpen, Upload } from "lucide-preact";
import type { Dataset } from "../../api/types";
import { usePaged } from "../../state/resources";
import { link } from "../../state/route";
import { may } from "../../state/session";
import { LinkButton } from "../../ui/controls";
import { Empty, Heading, PagedTable } from "../../ui/layout";
import { moment } from "../../ui/words";

export function DatasetsPage() {
  const datasets = usePaged<Dataset>("/v1/datasets");
  const upload = may("operator") && (
    <LinkButton tone="primary" icon={Upload} href={link("upload")}>
      Upload a folder
    </LinkButton>
  );
  return (
    <>
      <Heading
        title="Datasets"
        note="Folders of scans to outline, diagnose and train on."
        actions={upload}
      />
      <div class="card">
        <PagedTable
          of={datasets}
          label="Table of datasets"
          columns={["Name", "Scans", "Outlined", "Diagnosed", "Subjects", "Uploaded"]}
          empty={
            <Empty
              icon={FolderOpen}
              title="No datasets yet"
              note="A folder or a ZIP that is uploaded becomes one."
            />
          }
          row={(dataset) => (
            <tr key={dataset.id}>
              <td class="text">
                <a class="whole" href={link("datasets", dataset.id)}>
                  {dataset.name}
                </a>
              </td>
              {[dataset.scans, dataset.labelled, dataset.diagnosed, dataset.subjects].map(
                (figure) => (
                  <td class="figure">{figure}</td>
                ),
              )}
              <td>{moment(dataset.created_at)}</td>
            </tr>
          )}
        />
      </div>
    </>
  );
}
