// schema.d.ts is made from the service's OpenAPI document by `npm run types`.
import type { components } from "./schema";

type Schemas = components["schemas"];

export type Analysis = Schemas["AnalysisInfo"];
export type AuditEntry = Schemas["AuditEntry"];
export type Dataset = Schemas["Dataset"];
export type Delivery = Schemas["Delivery"];
export type FollowUp = Schemas["FollowUp"];
export type FrameInfo = Schemas["FrameInfo"];
export type Job = Schemas["Job"];
export type JobEvent = Schemas["JobEvent"];
export type Key = Schemas["Key"];
export type Legend = Schemas["LegendEntry"][];
export type Model = Schemas["StoredModel"];
export type NewKey = Schemas["NewKey"];
export type Preview = Schemas["Preview"];
export type Result = Schemas["Result"];
export type Scan = Schemas["StoredScan"];
export type SignedIn = Schemas["SignedIn"];
export type StoredOutline = Schemas["Outline"];
export type Subject = Schemas["Subject"];
export type Trend = Schemas["Trend"];
export type Verdict = Schemas["Verdict"];
export type Visit = Schemas["Visit"];
export type Workers = Schemas["Workers"];

export type Role = SignedIn["role"];
export type Point = [x: number, y: number];

export interface Page<Item> {
  items: Item[];
  next_cursor?: string | null;
}
