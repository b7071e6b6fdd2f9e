import { useState } from "preact/hooks";
import { session, signIn } from "../state/session";
import { Button, Form, Input } from "../ui/controls";
import { Notice } from "../ui/layout";

export const DISCLAIMER = "Research use only; not a medical device.";

const ICON = document.querySelector<HTMLLinkElement>("link[rel=icon]")!.href;

export const Brand = () => (
  <p class="brand">
    <img src={ICON} alt="" width={28} height={28} />
    <span>sonomap</span>
  </p>
);

export function SignIn() {
  const { problem } = session.use();
  const [key, setKey] = useState("");
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={() => signIn(key)}>
        <Brand />
        <div>
          <h1>Sign in</h1>
          <p class="note">Quantitative musculoskeletal ultrasound</p>
        </div>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <Input
          label="Key"
          type="password"
          required
          hint="An admin can make you one. The service says where the first is when it starts."
          value={key}
          onValue={setKey}
        />
        <Button submit tone="primary">
          Sign in
        </Button>
      </Form>
      <p class="disclaimer">{DISCLAIMER}</p>
    </main>
  );
}
