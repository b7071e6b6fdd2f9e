// What a result says in words and figures, alike for a preview and a stored job.
import type { Result } from "../api/types";
import { Facts, Notice } from "./layout";
import { capital, measurement } from "./words";

export function VerdictNotice({ result }: { result: Result }) {
  const { verdict } = result;
  if (verdict) {
    return (
      <Notice
        tone={verdict.label === "healthy" ? "good" : "warn"}
        title={`Verdict: ${verdict.label}`}
      >
        {capital(verdict.rule).replace(/\.?$/, ".")} The deciding share is{" "}
        {(100 * verdict.margin).toFixed(1)} percentage points from its cut-off.
      </Notice>
    );
  }
  const reason = result.warnings.find(({ code }) => code === "no_verdict");
  return reason ? (
    <Notice title="No verdict">{reason.message.replace(/^No verdict\. /, "")}</Notice>
  ) : null;
}

export function Warnings({ result }: { result: Result }) {
  const warnings = result.warnings.filter(({ code }) => code !== "no_verdict");
  return (
    <>
      {warnings.map(({ message }) => (
        <Notice tone="warn">{message}</Notice>
      ))}
    </>
  );
}

export function Measurements({ result }: { result: Result }) {
  const rows = Object.entries(result.measurements).map(([key, value]): [string, string] => {
    const { name, write } = measurement(key);
    return [name, write(value)];
  });
  if (rows.length) return <Facts rows={rows} />;
  return <p class="note">The scan has no scale, so there are no figures in millimetres.</p>;
}
