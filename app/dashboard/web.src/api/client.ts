// Every call to the service. The session's cookie says who is calling.
import type { Page } from "./types";

export type Query = Record<string, string | number | boolean | null | undefined>;
export type Fields = Record<string, Query[string] | Blob>;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    detail: string,
  ) {
    super(detail);
  }
}

/** Tells of a call that was refused for want of a session. */
export const refusals = new EventTarget();

// Only a page of this origin can set it, which is how the service knows that it is not forged.
const OURS = ["X-Requested-With", "sonomap"] as const;
const READ_TIMEOUT_MS = 30_000;

const given = <Value>(values: Record<string, Value>) =>
  Object.entries(values).filter(([, value]) => value != null && value !== "");

export function address(path: string, query: Query = {}): string {
  const text = String(new URLSearchParams(given(query).map(([name, value]) => [name, `${value}`])));
  return text ? `${path}${path.includes("?") ? "&" : "?"}${text}` : path;
}

export function form(fields: Fields): FormData {
  const data = new FormData();
  for (const [name, value] of given(fields)) {
    data.set(name, value instanceof Blob ? value : `${value}`);
  }
  return data;
}

const unreachable = () =>
  new ApiError(0, "unreachable", "The service does not answer. Check the network, and try again.");

function refusal(status: number, body: string): ApiError {
  if (status === 401) refusals.dispatchEvent(new Event("unknown"));
  try {
    const { code, detail } = JSON.parse(body);
    if (code) return new ApiError(status, code, detail);
  } catch {
    // A proxy's own error page.
  }
  const remedy = status === 413 ? "Ask an admin to raise the proxy's limit." : "Try again shortly.";
  return new ApiError(status, "unavailable", `The server answered ${status}. ${remedy}`);
}

export async function request(path: string, options: RequestInit = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  headers.set(...OURS);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw unreachable();
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function get<Reply>(path: string, timeout = READ_TIMEOUT_MS): Promise<Reply> {
  return (await request(path, { signal: AbortSignal.timeout(timeout) })).json();
}

export async function getAll<Item>(path: string): Promise<Item[]> {
  const items: Item[] = [];
  let cursor: Page<Item>["next_cursor"];
  do {
    const page: Page<Item> = await get(address(path, { limit: 1000, cursor }));
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

export async function send<Reply>(
  method: "POST" | "PATCH" | "DELETE",
  path: string,
  body?: object,
): Promise<Reply> {
  const content =
    body instanceof FormData || !body
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await request(path, { method, ...content });
  return response.status === 204 ? (undefined as Reply) : response.json();
}

/** A POST that tells how much of it has been sent, which `fetch` cannot. */
export function upload<Reply>(
  path: string,
  fields: Fields,
  onProgress: (share: number) => void,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", path);
    call.setRequestHeader(...OURS);
    call.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    call.onerror = () => reject(unreachable());
    call.onload = () =>
      call.status < 300
        ? resolve(JSON.parse(call.responseText))
        : reject(refusal(call.status, call.responseText));
    call.send(form(fields));
  });
}

export function saveAs(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
