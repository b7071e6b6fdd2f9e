// Who is signed in. The key is exchanged for a cookie at once, and is kept nowhere.
import { ApiError, get, refusals, request, send } from "../api/client";
import type { Role, SignedIn } from "../api/types";
import { store } from "./store";

const ROLES: Role[] = ["viewer", "operator", "admin"];
const RENEW_MS = 15 * 60_000;
const RETRY_MS = 2000;

export const session = store<{ user?: SignedIn; problem?: string; settled: boolean }>({
  settled: false,
});

export function may(least: Role): boolean {
  const { user } = session.get();
  return !!user && ROLES.indexOf(user.role) >= ROLES.indexOf(least);
}

export async function signIn(key: string): Promise<void> {
  try {
    const headers = { Authorization: `Bearer ${key.trim()}` };
    const response = await request("/v1/session", { method: "POST", headers });
    session.set({ user: await response.json(), settled: true });
  } catch (error) {
    const problem = error instanceof ApiError ? error.message : "That is not a key. Copy it again.";
    session.set({ problem, settled: true });
  }
}

export async function signOut(): Promise<void> {
  await send("DELETE", "/v1/session");
  // A fresh page holds nothing of what the last user saw.
  location.replace("/");
}

async function resume(): Promise<void> {
  try {
    session.set({ user: await get<SignedIn>("/v1/session"), settled: true });
    renew();
  } catch (error) {
    const { status, message } = error as ApiError;
    session.set({ problem: status === 401 ? undefined : message, settled: true });
    if (status !== 401) setTimeout(() => session.get().user || resume(), RETRY_MS);
  }
}

function renew(): void {
  if (session.get().user) send("POST", "/v1/session").catch(() => {});
}

function signInByLink(): boolean {
  const key = /^#key=(.*)/.exec(location.hash)?.[1];
  if (key === undefined) return false;
  history.replaceState(null, "", "/#/");
  // Unlike in a query, a plus in a key is a plus.
  signIn(new URLSearchParams(`key=${key.replaceAll("+", "%2B")}`).get("key") ?? "");
  return true;
}

export function startSession(): void {
  if (!signInByLink()) resume();
  addEventListener("hashchange", signInByLink);
  setInterval(renew, RENEW_MS);
  refusals.addEventListener("unknown", () => {
    if (session.get().user) {
      session.set({ problem: "Your session has ended. Sign in again.", settled: true });
    }
  });
}
