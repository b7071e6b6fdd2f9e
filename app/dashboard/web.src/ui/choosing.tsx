// Fields that several forms share.
import type { Analysis, Model } from "../api/types";
import { useAll } from "../state/resources";
import { type Choices, Input, Select } from "./controls";
import { analysisName, modelName } from "./words";

interface Chosen<Value = string> {
  value: Value;
  onValue: (value: Value) => void;
}

/** Those that can be trained come first, since they are the ones that give findings. */
const inOrder = (analyses: Analysis[]) =>
  analyses.toSorted((one, other) => +other.trainable - +one.trainable);

export function AnalysisSelect({ among, ...chosen }: Chosen & { among: Analysis[] }) {
  const choices: Choices = inOrder(among).map(({ name }) => [name, analysisName(name)]);
  return <Select label="Analysis" choices={choices} {...chosen} />;
}

export function ModelSelect({ analysis, ...chosen }: Chosen & { analysis: string }) {
  const models = useAll<Model>(`/v1/models?analysis=${encodeURIComponent(analysis)}`).value;
  if (!models?.length) return null;
  const choices: Choices = models.map((model) => [model.id, modelName(model)]);
  const value = chosen.value || (models.find((model) => model.default)?.id ?? "");
  return <Select label="Model" choices={choices} value={value} onValue={chosen.onValue} />;
}

export const NO_DETAILS = { subject: "", site: "", side: "", acquired_at: "" };
export type Details = typeof NO_DETAILS;

/** A detail that is `stored` can be corrected, but the service cannot take it away. */
export function DetailFields({ value, onValue, stored }: Chosen<Details> & { stored?: Details }) {
  const field = (name: keyof Details) => ({
    value: value[name],
    placeholder: stored?.[name],
    onValue: (text: string) => onValue({ ...value, [name]: text }),
  });
  const sides = new Set([stored?.side ?? "", "left", "right"]);
  return (
    <div class="pairs">
      <Input label="Subject" {...field("subject")} />
      <Input label="Date of scan" type="date" {...field("acquired_at")} />
      <Input label="Site" {...field("site")} placeholder={stored?.site || "such as achilles"} />
      <Select
        label="Side"
        choices={[...sides].map((side) => [side, side || "Not stated"])}
        {...field("side")}
      />
    </div>
  );
}
