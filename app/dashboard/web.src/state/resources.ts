// Hooks that load from the service, and that act on it.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { address, type ApiError, get, getAll } from "../api/client";
import type { Analysis, Job, Legend, Page } from "../api/types";
import { coalesced, useChanges } from "./live";

export interface Resource<Value> {
  value?: Value;
  error?: ApiError;
  reload: () => void;
}

/** What `load` gives for `key`. A value never shows under another key, and outlasts an outage. */
export function useLoaded<Value>(
  key: string | null | undefined | false,
  load: (key: string, wanted: () => boolean) => Promise<Value>,
): Resource<Value> {
  const [state, setState] = useState<{ key?: string; value?: Value; error?: ApiError }>({});
  const [reload, forget] = useMemo(() => {
    let wanted = true;
    const reload = coalesced(async () => {
      if (!key || !wanted) return;
      try {
        const value = await load(key, () => wanted);
        if (wanted) setState({ key, value });
      } catch (caught) {
        const error = caught as ApiError;
        const keeps = (old: typeof state) => old.key === key && error.status !== 404;
        if (wanted) setState((old) => ({ key, error, value: keeps(old) ? old.value : undefined }));
      }
    });
    return [reload, () => void (wanted = false)];
  }, [key]);
  useLayoutEffect(() => (reload(), forget), [reload]);
  useChanges((change) => !change && state.error && reload());
  return state.key === key ? { ...state, reload } : { reload };
}

export const useResource = <Value>(path: string | null | undefined | false) =>
  useLoaded(path, (path) => get<Value>(path));

export const useAll = <Item>(path: string | null | undefined | false) =>
  useLoaded(path, (path) => getAll<Item>(path));

export interface Paged<Item> extends Resource<Page<Item>> {
  previous?: () => void;
  next?: () => void;
}

export function usePaged<Item>(path: string, size = 25): Paged<Item> {
  const [trail, setTrail] = useState({ path, cursors: [] as string[] });
  const cursors = trail.path === path ? trail.cursors : [];
  const resource = useLoaded(address(path, { cursor: cursors.at(-1) }), async (_, wanted) => {
    const page: Page<Item> = { items: [], next_cursor: cursors.at(-1) };
    // A search may answer with a short page, and a place to go on from.
    do {
      const query = { cursor: page.next_cursor, limit: size - page.items.length };
      const part = await get<Page<Item>>(address(path, query));
      page.items.push(...part.items);
      page.next_cursor = part.next_cursor;
    } while (page.next_cursor && page.items.length < size && wanted());
    return page;
  });
  const following = resource.value?.next_cursor;
  return {
    ...resource,
    previous: cursors.length ? () => setTrail({ path, cursors: cursors.slice(0, -1) }) : undefined,
    next: following ? () => setTrail({ path, cursors: [...cursors, following] }) : undefined,
  };
}

const POLL_MS = 5000;

/** For what sends no events. */
export function usePolling(resource: Resource<unknown>): void {
  useEffect(() => {
    const timer = setInterval(() => document.hidden || resource.reload(), POLL_MS);
    return () => clearInterval(timer);
  }, [resource.reload]);
}

const constants = new Map<string, Promise<unknown>>();
const known = new Map<string, unknown>();

/** For replies that never change, asked for once under `key`. */
function useConstant<Value>(key: string | false, path: string): Value | undefined {
  const loaded = useLoaded(key, (key) => {
    if (!constants.has(key)) {
      const reply = get<Value>(path);
      constants.set(key, reply);
      reply.then(
        (value) => known.set(key, value),
        () => constants.delete(key),
      );
    }
    return constants.get(key) as Promise<Value>;
  });
  return key ? ((known.get(key) as Value) ?? loaded.value) : undefined;
}

export const useAnalyses = () => useConstant<Page<Analysis>>("analyses", "/v1/analyses")?.items;

/** All jobs of one model share a legend. */
export const useLegend = (job?: Job) =>
  useConstant<Legend>(
    !!job?.result && `${job.analysis} ${job.model_id}`,
    `/v1/jobs/${job?.id}/legend`,
  );

export function useJob(id: string): Resource<Job> {
  const job = useResource<Job>(`/v1/jobs/${encodeURIComponent(id)}`);
  useChanges((change) => (!change || change.id === id) && job.reload());
  return job;
}
