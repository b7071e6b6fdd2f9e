import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, type Fields, form, send } from "../api/client";
import type { Preview } from "../api/types";
import { useChanges } from "../state/live";
import { decodeLabels, type LabelMap, pngOf } from "../viewer/labels";

/** Made only when its turn comes, since a mask takes time to encode. */
export type Draft = () => Fields;

interface Answer {
  draft?: Draft;
  found?: Preview & { map?: LabelMap };
  error?: ApiError;
}

/** One request at a time, always for the newest draft, so that a fast hand builds no backlog. */
export function usePreview(scanId: string, draft: Draft | undefined) {
  const [answer, setAnswer] = useState<Answer>({});
  const turn = useRef({ draft, busy: false });
  turn.current.draft = draft;

  async function ask(draft: Draft): Promise<Answer> {
    try {
      const found = await send<Preview>("POST", `/v1/scans/${scanId}/preview`, form(draft()));
      const map = found.result.lines
        ? undefined
        : await decodeLabels(pngOf(found.labels), found.legend);
      return { draft, found: { ...found, map } };
    } catch (error) {
      return { draft, error: error as ApiError };
    }
  }

  async function catchUp() {
    if (turn.current.busy) return;
    turn.current.busy = true;
    for (let asked; turn.current.draft && turn.current.draft !== asked;) {
      setAnswer(await ask((asked = turn.current.draft)));
    }
    turn.current.busy = false;
  }

  useLayoutEffect(() => void (draft ? catchUp() : setAnswer({})), [draft]);
  useChanges((change) => !change && answer.error && catchUp());
  return { ...(draft ? answer : {}), fresh: !draft || answer.draft === draft };
}
