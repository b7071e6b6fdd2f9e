// Which analysis, model and parameters. The parameters come from the service's registry.
import type { Analysis } from "../api/types";
import { AnalysisSelect, ModelSelect } from "../ui/choosing";
import { Input } from "../ui/controls";

export interface Choice {
  analysis: string;
  model: string;
  /** As typed; the service reads numbers and pairs from text. */
  params: Record<string, string>;
}

interface Props {
  analyses: Analysis[];
  choice: Choice;
  onChoice: (choice: Choice) => void;
  /** The values in force, from the last preview. */
  used?: Record<string, unknown>;
}

export const paramsJson = ({ params }: Choice) =>
  JSON.stringify(Object.fromEntries(Object.entries(params).filter(([, text]) => text.trim())));

export function Settings({ analyses, choice, onChoice, used }: Props) {
  const schema = analyses.find(({ name }) => name === choice.analysis)?.params;
  const described = (schema?.properties ?? {}) as Record<string, { description?: string }>;
  return (
    <>
      <div class="pairs">
        <AnalysisSelect
          among={analyses}
          value={choice.analysis}
          onValue={(analysis) => onChoice({ analysis, model: "", params: {} })}
        />
        <ModelSelect
          analysis={choice.analysis}
          value={choice.model}
          onValue={(model) => onChoice({ ...choice, model, params: {} })}
        />
      </div>
      <details>
        <summary>Parameters</summary>
        <div class="stack">
          {Object.entries(described).map(([name, { description }]) => (
            <Input
              key={name}
              label={name}
              hint={description}
              placeholder={`${used?.[name] ?? ""}`}
              value={choice.params[name] ?? ""}
              onValue={(text) =>
                onChoice({ ...choice, params: { ...choice.params, [name]: text } })
              }
            />
          ))}
        </div>
      </details>
    </>
  );
}
