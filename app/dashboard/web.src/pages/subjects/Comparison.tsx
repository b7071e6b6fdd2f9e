// Two visits side by side, and what changed between them.
import { useState } from "preact/hooks";
import type { Legend, Visit } from "../../api/types";
import { useJob } from "../../state/resources";
import { link } from "../../state/route";
import { Swatch } from "../../ui/classes";
import { type Choices, LinkButton, Select } from "../../ui/controls";
import { Warnings } from "../../ui/findings";
import { DiagnosisBadge } from "../../ui/jobs";
import { Card, Pending, Table } from "../../ui/layout";
import { capital, day, dayWritten, measurement, percent } from "../../ui/words";
import { JobViewer } from "../../viewer/JobViewer";
import { OpacitySlider, USUAL_OPACITY } from "../../viewer/Overlay";

export const dayOf = (visit: Visit) => (visit.dated ? dayWritten(visit.at) : day(visit.at));

export function Comparison({ visits, legend }: { visits: Visit[]; legend: Legend }) {
  const [ids, setIds] = useState(["", ""]);
  const [opacity, setOpacity] = useState(USUAL_OPACITY);
  const ends = visits.length > 1 ? [visits[0]!, visits.at(-1)!] : visits;
  const pair = ends.map((usual, side) => visits.find((one) => one.job_id === ids[side]) ?? usual);
  const choices: Choices = visits.map((visit, at) => [
    visit.job_id,
    `Visit ${at + 1} · ${dayOf(visit)}`,
  ]);
  const keys = [...new Set(pair.flatMap((visit) => Object.keys(visit.measurements)))];

  function cells(
    valueOf: (visit: Visit) => number | undefined,
    write: (value: number) => string,
    writeChange = write,
  ) {
    const values = pair.map(valueOf);
    const change = values[1]! - values[0]!;
    const written = writeChange(Math.abs(change));
    const sign = written === writeChange(0) ? "" : change < 0 ? "−" : "+";
    const texts = values.map((value) => (value === undefined ? "–" : write(value)));
    if (pair.length > 1) texts.push(Number.isNaN(change) ? "–" : sign + written);
    return texts.map((text) => <td>{text}</td>);
  }

  return (
    <Card
      flush
      title={pair.length > 1 ? "Two visits side by side" : "The only visit so far"}
      actions={<OpacitySlider value={opacity} onValue={setOpacity} />}
    >
      <div class="side-by-side">
        {pair.map((visit, side) => (
          <div class="lightbox">
            <div class="toolbar">
              <Select
                label={side ? "Second visit" : "First visit"}
                bare
                choices={choices}
                value={visit.job_id}
                onValue={(id) => setIds(ids.with(side, id))}
              />
              {visit.verdict && <DiagnosisBadge {...visit.verdict} />}
              <div class="row last">
                <LinkButton tone="quiet" href={link("jobs", visit.job_id)}>
                  Open result
                </LinkButton>
              </div>
            </div>
            <Picture key={visit.job_id} visit={visit} opacity={opacity} />
          </div>
        ))}
      </div>
      <Table
        label="Table of changes"
        class="figure compact"
        columns={["Figure", ...pair.map(dayOf), ...(pair.length > 1 ? ["Change"] : [])]}
      >
        {Object.keys(pair[0]!.proportions)
          .slice(0, legend.length)
          .map((key, at) => (
            <tr>
              <th scope="row">
                <Swatch entry={legend[at]!} line={key === legend[at]!.name} />{" "}
                {capital(legend[at]!.name)}
              </th>
              {cells(
                (visit) => visit.proportions[key],
                percent,
                (share) => `${(100 * share).toFixed(1)} points`,
              )}
            </tr>
          ))}
        {keys.map((key) => (
          <tr>
            <th scope="row">{measurement(key).name}</th>
            {cells((visit) => visit.measurements[key], measurement(key).write)}
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Picture({ visit, opacity }: { visit: Visit; opacity: number }) {
  const loaded = useJob(visit.job_id);
  const job = loaded.value;
  if (!job?.result) return <Pending of={loaded} />;
  return (
    <>
      <JobViewer
        job={job}
        result={job.result}
        label={`Scan of ${dayOf(visit)}`}
        opacity={opacity}
      />
      <Warnings result={job.result} />
    </>
  );
}
