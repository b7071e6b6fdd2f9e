import { Users } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Subject } from "../../api/types";
import { usePaged } from "../../state/resources";
import { go, link } from "../../state/route";
import { Button, Form, Input } from "../../ui/controls";
import { Empty, Heading, PagedTable } from "../../ui/layout";
import { moment } from "../../ui/words";

export function SubjectsPage() {
  const subjects = usePaged<Subject>("/v1/subjects", 50);
  const [search, setSearch] = useState("");
  return (
    <>
      <Heading
        title="Subjects"
        note="Follow a tendon from visit to visit."
        actions={
          <Form class="row" onSubmit={() => go(link("", "", { search }))}>
            <Input
              label="Subject"
              bare
              type="search"
              placeholder="Part of a name"
              required
              value={search}
              onValue={setSearch}
            />
            <Button submit>Find their jobs</Button>
          </Form>
        }
      />
      <div class="card">
        <PagedTable
          of={subjects}
          label="Table of subjects"
          columns={["Subject", "Scans", "Last received"]}
          empty={
            <Empty
              icon={Users}
              title="No subjects yet"
              note="Give a scan a subject, and its visits are gathered here."
            />
          }
          row={({ subject, scans, last_received_at }) => (
            <tr key={subject}>
              <td class="text">
                <a class="whole" href={link("subjects", subject)}>
                  {subject}
                </a>
              </td>
              <td class="figure">{scans}</td>
              <td>{moment(last_received_at)}</td>
            </tr>
          )}
        />
      </div>
    </>
  );
}
