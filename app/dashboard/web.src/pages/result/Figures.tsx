// The parts of a result that are series or tables.
import type { Legend, Result } from "../../api/types";
import { Chart } from "../../ui/Chart";
import { classSeries, wholePercent } from "../../ui/classes";
import { Card, Table } from "../../ui/layout";
import { capital, count, measurement, percent } from "../../ui/words";

const PROFILES: Record<string, [title: string, note: string]> = {
  along: ["Along the tendon", "Shares from the left end of the outline."],
  across: ["Across the tendon", "Shares from the superficial border (0) to the deep one (1)."],
  depth: ["Skin-to-bone depth", "From the left edge of the picture."],
};
const MOST_REGIONS = 5;

export function Profiles({ result, legend }: { result: Result; legend: Legend }) {
  return (
    <>
      {Object.entries(result.profiles ?? {}).map(([key, { unit, positions, values }]) => {
        const [title, note] = PROFILES[key] ?? [capital(key)];
        const all = Object.values(values);
        if (all.flat().every((value) => value === null)) return null;
        const scale = result.classes
          ? { series: classSeries(legend, (at) => all[at]!), writeY: wholePercent, most: 1 }
          : {
              series: [{ name: title, values: all[0]! }],
              writeY: (mm: number) => `${mm} mm`,
              downward: true,
            };
        return (
          <Card title={title} note={note}>
            <Chart
              label={title}
              x={positions}
              writeX={(x) => (unit === "mm" ? `${x} mm` : `${x}`)}
              {...scale}
            />
          </Card>
        );
      })}
    </>
  );
}

export function Regions({ result: { regions } }: { result: Result }) {
  if (!regions?.length) return null;
  const more = regions.length > MOST_REGIONS;
  return (
    <Card
      flush
      class="wide"
      title="Low-contrast regions"
      note={
        more
          ? `The largest ${MOST_REGIONS} of ${regions.length}; result.json has all.`
          : "Largest first."
      }
    >
      <Table
        label="Table of regions"
        class="figure"
        columns={[
          "Area",
          "Length",
          "Thickness",
          "Depth",
          "From left end",
          "From superficial border",
          "From deep border",
        ]}
      >
        {regions.slice(0, MOST_REGIONS).map((one) => (
          <tr>
            <td>{one.area_mm2.toFixed(1)} mm²</td>
            {[
              one.length_mm,
              one.thickness_mm,
              one.depth_mm,
              one.along_mm,
              one.from_superficial_mm,
              one.from_deep_mm,
            ].map((mm) => (
              <td>{mm === null ? "–" : `${mm.toFixed(1)} mm`}</td>
            ))}
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function LoopSummary({ result }: { result: Result }) {
  if (!result.summary) return null;
  return (
    <Card flush title="The whole loop" note={count(result.scan.frames, "frame")}>
      <Table
        label="Table of the loop"
        class="figure compact"
        columns={["Figure", "Least", "Median", "Greatest", "Frames"]}
      >
        {Object.entries(result.summary).map(([key, { least, median, greatest, frames }]) => {
          const { name, write } =
            key in result.proportions
              ? { name: `Share: ${key}`, write: percent }
              : measurement(key);
          return (
            <tr>
              <th scope="row">{name}</th>
              {[least, median, greatest].map((value) => (
                <td>{write(value)}</td>
              ))}
              <td>{frames}</td>
            </tr>
          );
        })}
      </Table>
    </Card>
  );
}
