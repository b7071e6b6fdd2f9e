import { ExternalLink } from "lucide-preact";
import type { Job, Model } from "../../api/types";
import { useResource } from "../../state/resources";
import { LinkButton } from "../../ui/controls";
import { Card } from "../../ui/layout";
import { modelName } from "../../ui/words";
import { DefaultChoice } from "../studies/ModelsPage";
import { Downloads } from "./Downloads";

export function StudyResult({ job, text }: { job: Job; text: string }) {
  const model = useResource<Model>(job.model_id && `/v1/models/${job.model_id}`);
  const page = job.artifacts["report.html"];
  const pictures = page
    ? []
    : Object.entries(job.artifacts).filter(([name]) => /\.(png|jpg)$/.test(name));
  return (
    <>
      <div class="columns">
        <Card
          title={model.value ? `Model ${modelName(model.value)}` : "Summary"}
          actions={model.value && <DefaultChoice model={model.value} onChosen={model.reload} />}
        >
          <pre tabIndex={0}>{text}</pre>
          {pictures.map(([name, path]) => (
            <img class="paper" src={path} alt={name} loading="lazy" />
          ))}
        </Card>
        <Downloads job={job} />
      </div>
      {page && (
        <Card
          flush
          title="Study report"
          actions={
            <LinkButton icon={ExternalLink} href={page} newTab>
              Open in a tab
            </LinkButton>
          }
        >
          <iframe class="paper" title="Study report" src={page} />
        </Card>
      )}
    </>
  );
}
