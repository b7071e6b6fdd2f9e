import { PenLine, Trash2 } from "lucide-preact";
import { send } from "../../api/client";
import type { Scan } from "../../api/types";
import type { Paged } from "../../state/resources";
import { link } from "../../state/route";
import { may } from "../../state/session";
import { Button, LinkButton } from "../../ui/controls";
import { Thumbnail } from "../../ui/jobs";
import { Card, Pager } from "../../ui/layout";
import { joined, moment, place } from "../../ui/words";

const DELETION = {
  title: "Delete this scan?",
  text: "It is removed for good, with any result of it.",
  yes: "Delete",
};

export function Waiting({ scans }: { scans: Paged<Scan> }) {
  const items = scans.value?.items ?? [];
  if (!items.length && !scans.previous) return null;
  return (
    <Card class="waiting" title="Waiting for an outline" actions={<Pager {...scans} />}>
      <ul class="tiles">
        {items.map((scan) => (
          <li key={scan.id}>
            <Thumbnail scanId={scan.id} />
            <div class="text">
              <strong>{scan.subject ?? scan.name ?? "Scan"}</strong>
              <small>{joined(place(scan), moment(scan.created_at))}</small>
            </div>
            {may("operator") && (
              <LinkButton icon={PenLine} href={link("scans", scan.id)}>
                Outline
              </LinkButton>
            )}
            {may("admin") && (
              <Button
                tone="quiet"
                icon={Trash2}
                label="Delete the scan"
                confirm={DELETION}
                onClick={() => send("DELETE", `/v1/scans/${scan.id}`).then(scans.reload)}
              />
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}
