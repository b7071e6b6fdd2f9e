import { ListChecks, Trash2, TrendingUp } from "lucide-preact";
import { useState } from "preact/hooks";
import { send } from "../../api/client";
import type { FollowUp, Trend } from "../../api/types";
import { useChanges } from "../../state/live";
import { useJob, useLegend, useResource } from "../../state/resources";
import { go, link } from "../../state/route";
import { may } from "../../state/session";
import { Chart } from "../../ui/Chart";
import { classSeries, wholePercent } from "../../ui/classes";
import { Button, type Choices, LinkButton, Select } from "../../ui/controls";
import { Card, Empty, Heading, Notice, Pending } from "../../ui/layout";
import { analysisName, count, joined, measurement, modelName, place } from "../../ui/words";
import { Comparison, dayOf } from "./Comparison";

const USUAL_MEASUREMENTS = ["max_thickness_mm", "skin_to_bone_median_mm"];

const keyOf = ({ visits, ...alike }: Trend) => JSON.stringify(alike);
const nameOf = (trend: Trend) =>
  joined(
    place(trend),
    analysisName(trend.analysis),
    trend.model && modelName(trend.model),
    count(trend.visits.length, "visit"),
  );

export function SubjectPage({ subject }: { subject: string }) {
  const path = `/v1/subjects/${encodeURIComponent(subject)}`;
  const followUp = useResource<FollowUp>(path);
  const [chosen, choose] = useState("");
  useChanges((change) => (!change?.subject || change.subject === subject) && followUp.reload());
  if (!followUp.value) return <Pending of={followUp} page="Subject" />;
  const trends = followUp.value.trends.toSorted(
    (one, other) => other.visits.length - one.visits.length,
  );
  const trend = trends.find((one) => keyOf(one) === chosen) ?? trends[0];
  const choices: Choices = trends.map((one) => [keyOf(one), nameOf(one)]);
  return (
    <>
      <Heading
        title={subject}
        note={joined(count(followUp.value.scans, "scan"), trend && nameOf(trend))}
        back={["Subjects", link("subjects")]}
        actions={
          <>
            <LinkButton icon={ListChecks} href={link("", "", { search: subject })}>
              Jobs
            </LinkButton>
            {may("admin") && (
              <Button
                icon={Trash2}
                label="Delete the subject"
                confirm={{
                  title: "Delete this subject?",
                  text: "Every scan, result and file of theirs is removed for good.",
                  yes: "Delete",
                }}
                onClick={() => send("DELETE", path).then(() => go(link("subjects")))}
              />
            )}
          </>
        }
      />
      {trend && trends.length > 1 && (
        <Select
          label="Series"
          hint="Results are compared only where site, side, model and parameters all agree."
          choices={choices}
          value={keyOf(trend)}
          onValue={choose}
        />
      )}
      {trend ? (
        <Series key={keyOf(trend)} trend={trend} />
      ) : (
        <div class="card">
          <Empty
            icon={TrendingUp}
            title="No results yet"
            note="A trend begins with the first scan that is analysed."
          />
        </div>
      )}
    </>
  );
}

function Series({ trend: { visits } }: { trend: Trend }) {
  const legend = useLegend(useJob(visits[0]!.job_id).value);
  const keys = [...new Set(visits.flatMap((visit) => Object.keys(visit.measurements)))];
  const [key, setKey] = useState(
    USUAL_MEASUREMENTS.find((usual) => keys.includes(usual)) ?? keys[0],
  );
  const x = visits.map((visit) => Date.parse(visit.at));
  const overTime = { x, discrete: true, writeX: (time: number) => dayOf(visits[x.indexOf(time)]!) };
  const shares = visits.map((visit) => Object.values(visit.proportions));
  const measured = key && measurement(key);
  return (
    <>
      {visits.some((visit) => !visit.dated) && (
        <Notice>
          A scan without a date is placed at its upload. Open its result and choose Adjust to date
          it.
        </Notice>
      )}
      <div class="grid">
        {legend && shares[0]!.length > 0 && (
          <Card title="Shares over time" class="level">
            <Chart
              label="Shares over time"
              series={classSeries(legend, (at) => shares.map((all) => all[at]))}
              writeY={wholePercent}
              {...overTime}
            />
          </Card>
        )}
        {measured && (
          <Card
            title="Measurement over time"
            class="level"
            actions={
              <Select
                label="Measurement"
                bare
                choices={keys.map((one) => [one, measurement(one).name])}
                value={key}
                onValue={setKey}
              />
            }
          >
            <Chart
              label={`${measured.name} over time`}
              series={[
                { name: measured.name, values: visits.map((visit) => visit.measurements[key]) },
              ]}
              writeY={(value) => `${value} ${measured.unit}`}
              {...overTime}
            />
          </Card>
        )}
      </div>
      {legend && <Comparison visits={visits} legend={legend} />}
    </>
  );
}
