// Classes as swatches, bars and lists. Each has a pattern, so that colour is never the only cue.
import type { Legend, Result } from "../api/types";
import { tile } from "../viewer/patterns";
import type { Series } from "./Chart";
import { Check } from "./controls";
import { capital, percent } from "./words";

type Entry = Legend[number];

export const css = (entry: Entry) => `rgb(${entry.colour.join(" ")})`;
const filled = (entry: Entry) => ({ backgroundImage: `url(${tile(entry)})` });

/** Each class with its share. Those of a whole loop are the medians over its frames. */
export function shares(result: Result, legend: Legend) {
  const keys = Object.keys(result.proportions);
  return legend.map((entry, at) => {
    const key = keys[at] ?? "";
    return { entry, share: result.summary?.[key]?.median ?? result.proportions[key] };
  });
}

export function Swatch({ entry, line }: { entry: Entry; line?: boolean }) {
  if (!line) return <span class="swatch" style={filled(entry)} />;
  return <span class={`swatch line line-${entry.label}`} style={{ color: css(entry) }} />;
}

export function ShareBar({ result, legend }: { result: Result; legend: Legend }) {
  const parts = shares(result, legend);
  const words = parts.map(({ entry, share = 0 }) => `${entry.name} ${percent(share)}`);
  return (
    <div class="share-bar" role="img" aria-label={words.join(", ")} title={words.join("\n")}>
      {parts.map(
        ({ entry, share }) =>
          !!share && <span style={{ ...filled(entry), flexGrow: 100 * share }} />,
      )}
    </div>
  );
}

export interface Toggles {
  hidden: number[];
  onHidden: (labels: number[]) => void;
}

export function ClassList(props: { result: Result; legend: Legend } & Toggles) {
  const { result, legend, hidden } = props;
  return (
    <>
      {result.classes && <ShareBar result={result} legend={legend} />}
      <ul class="classes">
        {shares(result, legend).map(({ entry, share }) => (
          <li>
            <Check
              checked={!hidden.includes(entry.label)}
              onChecked={(shown) =>
                props.onHidden(
                  shown ? hidden.filter((l) => l !== entry.label) : [...hidden, entry.label],
                )
              }
            >
              <Swatch entry={entry} line={!!result.lines} />
              {capital(entry.name)}
            </Check>
            {share !== undefined && <strong class="figure">{percent(share)}</strong>}
          </li>
        ))}
      </ul>
    </>
  );
}

export const wholePercent = (share: number) => `${+(100 * share).toFixed(1)}%`;

export const classSeries = (legend: Legend, valuesOf: (at: number) => Series["values"]): Series[] =>
  legend.map((entry, at) => ({
    name: capital(entry.name),
    colour: css(entry),
    values: valuesOf(at),
  }));
