// Pages live after the #, so that no subject's name reaches a proxy's log as a page's address.
import { address, type Query } from "../api/client";
import { store } from "./store";

function read() {
  const [path = "", query] = location.hash.split("?");
  const [, page = "", id = ""] = path.split("/");
  const decoded = new URLSearchParams(`id=${id}`).get("id") ?? "";
  return { page, id: decoded, query: new URLSearchParams(query) };
}

export const route = store(read());

export const link = (page: string, id?: string | null, query?: Query) =>
  address(`#/${page}${id ? `/${encodeURIComponent(id)}` : ""}`, query);

export function go(target: string, manner: "push" | "replace" = "push"): void {
  history[`${manner}State`](null, "", target);
  route.set(read());
}

export function startRouting(): void {
  route.set(read());
  addEventListener("hashchange", () => route.set(read()));
}
