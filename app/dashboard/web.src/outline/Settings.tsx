// Which analysis, model and parameters. The parameters come from the service's registry.
import type { Analysis, Result } from "../api/types";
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
  /** The last preview, which shows what is in force where nothing is chosen. */
  used?: Result;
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
          value={choice.model || (used?.model?.sha256 ?? "")}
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
              placeholder={`${used?.params[name] ?? ""}`}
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
