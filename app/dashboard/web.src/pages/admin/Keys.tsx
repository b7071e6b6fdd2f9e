import { Copy, KeyRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { send } from "../../api/client";
import type { Key, NewKey, Page, Role } from "../../api/types";
import { useResource } from "../../state/resources";
import { session } from "../../state/session";
import { Button, Form, Input, Select } from "../../ui/controls";
import { Badge, Card, Notice, Pending, Table } from "../../ui/layout";
import { toast } from "../../ui/messages";
import { capital, moment } from "../../ui/words";

const RIGHTS: Record<Role, string> = {
  viewer: "Reads jobs and results; right for a screen on a wall.",
  operator: "Also uploads, outlines and trains, and sees whole screens.",
  admin: "Also deletes, chooses default models and manages keys.",
};

export function Keys() {
  const keys = useResource<Page<Key>>("/v1/keys");
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("viewer");
  const [made, setMade] = useState<NewKey>();

  async function create() {
    setMade(await send<NewKey>("POST", "/v1/keys", { name: name.trim(), role }));
    setName("");
    keys.reload();
  }

  const revocation = (key: Key) => ({
    title: `Revoke ${key.name}?`,
    text:
      key.name === session.get().user?.name
        ? "This is your own key: you will be signed out, and need another admin key to come back."
        : "Whoever uses it is signed out at once.",
    yes: "Revoke",
  });
  return (
    <div class="columns">
      <Card flush title="Keys">
        {keys.value ? (
          <Table label="Table of keys" columns={["Name", "Role", "Made", ".Actions"]}>
            {keys.value.items.map((key) => (
              <tr key={key.id}>
                <td class="text">
                  <strong>{key.name}</strong>
                </td>
                <td>
                  <Badge>{capital(key.role)}</Badge>
                </td>
                <td>{moment(key.created_at)}</td>
                <td class="actions">
                  <Button
                    confirm={revocation(key)}
                    onClick={() => send("DELETE", `/v1/keys/${key.id}`).then(keys.reload)}
                  >
                    Revoke
                  </Button>
                </td>
              </tr>
            ))}
          </Table>
        ) : (
          <Pending of={keys} />
        )}
      </Card>
      <Card title="New key">
        <Form class="stack" onSubmit={create}>
          <Input label="Name" required placeholder="reading-room" value={name} onValue={setName} />
          <Select
            label="Role"
            hint={RIGHTS[role]}
            choices={Object.keys(RIGHTS).map((role) => [role, capital(role)])}
            value={role}
            onValue={(role) => setRole(role as Role)}
          />
          <Button submit tone="primary" icon={KeyRound}>
            Make the key
          </Button>
        </Form>
        {made && <Made made={made} />}
      </Card>
    </div>
  );
}

function Made({ made }: { made: NewKey }) {
  const signInLink = `${location.origin}/#key=${encodeURIComponent(made.key)}`;
  const copy = (text: string) => () =>
    navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return (
    <Notice tone="good" title={`The key for ${made.name} is shown only now`}>
      <code class="secret">{made.key}</code>
      {/* Browsers offer no clipboard on plain HTTP. */}
      {isSecureContext && (
        <div class="row">
          <Button icon={Copy} onClick={copy(made.key)}>
            Key
          </Button>
          <Button icon={Copy} onClick={copy(signInLink)}>
            Sign-in link
          </Button>
        </div>
      )}
    </Notice>
  );
}
