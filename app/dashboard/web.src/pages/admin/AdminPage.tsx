import { CircleCheck, RotateCw } from "lucide-preact";
import { send } from "../../api/client";
import type { AuditEntry, Delivery } from "../../api/types";
import { usePaged, usePolling } from "../../state/resources";
import { link } from "../../state/route";
import { Button } from "../../ui/controls";
import { Badge, Card, Empty, Heading, PagedTable } from "../../ui/layout";
import { toast } from "../../ui/messages";
import { capital, count, joined, moment } from "../../ui/words";
import { Keys } from "./Keys";

export const AdminPage = () => (
  <>
    <Heading title="Admin" note="Who may come in, what did not get out, and who did what." />
    <Keys />
    <Deliveries status="failed" title="Failed deliveries" />
    <Deliveries status="pending" title="Deliveries still being tried" />
    <Audit />
  </>
);

function Deliveries({ status, title }: { status: Delivery["status"]; title: string }) {
  const deliveries = usePaged<Delivery>(`/v1/deliveries?status=${status}`, 10);
  usePolling(deliveries);
  if (status === "pending" && !deliveries.value?.items.length && !deliveries.previous) return null;

  async function retry({ id }: Delivery) {
    await send("POST", `/v1/deliveries/${id}/retry`);
    toast("It will be sent again.");
    deliveries.reload();
  }

  return (
    <Card flush title={title} note="Results sent to a PACS, and webhooks.">
      <PagedTable
        of={deliveries}
        label="Table of deliveries"
        columns={["Destination", "Last error", "Tried", ".Actions"]}
        empty={<Empty icon={CircleCheck} title="None has failed" />}
        row={(delivery) => (
          <tr key={delivery.id}>
            <td class="text">
              {delivery.destination}
              <small>
                {delivery.kind} · <a href={link("jobs", delivery.job_id)}>its job</a>
              </small>
            </td>
            <td class="prose fault">{delivery.last_error}</td>
            <td>
              {count(delivery.attempts, "time")}
              <small>{moment(delivery.updated_at)}</small>
            </td>
            <td class="actions">
              <Button icon={RotateCw} onClick={() => retry(delivery)}>
                Send again
              </Button>
            </td>
          </tr>
        )}
      />
    </Card>
  );
}

function Audit() {
  const entries = usePaged<AuditEntry>("/v1/audit", 10);
  return (
    <Card flush title="Audit trail" note="Newest first.">
      <PagedTable
        of={entries}
        label="Table of the audit trail"
        class="compact"
        columns={["When", "Who", "Did", "Call", "Answer"]}
        empty={<Empty icon={CircleCheck} title="Nothing yet" />}
        row={(entry) => (
          <tr>
            <td>{moment(entry.at)}</td>
            <td class="text">{entry.caller}</td>
            <td>{joined(capital(entry.action), entry.count > 1 && count(entry.count, "time"))}</td>
            <td class="text">
              <code>
                {entry.method} {entry.route}
              </code>
              <small>{entry.target}</small>
            </td>
            <td>
              <Badge tone={entry.status < 400 ? "" : "bad"}>{entry.status}</Badge>
            </td>
          </tr>
        )}
      />
    </Card>
  );
}
