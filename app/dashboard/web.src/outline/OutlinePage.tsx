// Gathers all that the editor starts from.
import { Lock } from "lucide-preact";
import { address, type ApiError, get } from "../api/client";
import type { FrameInfo, Job, Scan, StoredOutline } from "../api/types";
import { useAnalyses, useLoaded } from "../state/resources";
import { may } from "../state/session";
import { Empty, Heading, Pending } from "../ui/layout";
import { decodeLabels, pngOf } from "../viewer/labels";
import { Editor } from "./Editor";
import { NO_OUTLINE, type Outline } from "./outline";

export interface Opened {
  scan: Scan;
  /** The job whose outline and scale are taken up, in place of the scan's own. */
  job?: Job;
  info: FrameInfo;
  outline: Outline;
  /** Why the stored mask could not be shown. */
  unread?: string;
}

const painted = async (png: Blob) => ({
  picture: await createImageBitmap(png),
  box: await decodeLabels(png, [{ label: 1, name: "mask", colour: [255, 255, 255] }]),
});

async function open(id: string, jobId: string | null): Promise<Opened> {
  const path = `/v1/scans/${encodeURIComponent(id)}`;
  const [scan, info, job] = await Promise.all([
    get<Scan>(path),
    get<FrameInfo>(address(`${path}/frame`, { job_id: jobId })),
    jobId ? get<Job>(`/v1/jobs/${encodeURIComponent(jobId)}`) : undefined,
  ]);
  const opened = { scan, info, job, outline: NO_OUTLINE };
  if (!job && !scan.mask_sha256) return opened;
  try {
    const { polygon, png } = await get<StoredOutline>(
      address(`${path}/outline`, { job_id: jobId }),
    );
    const drawn = polygon ? { polygon, closed: true } : { stored: await painted(pngOf(png)) };
    return { ...opened, outline: { ...NO_OUTLINE, ...drawn } };
  } catch (error) {
    const { status, message } = error as ApiError;
    if (status !== 404 && status !== 422) throw error;
    return { ...opened, unread: status === 422 ? message : undefined };
  }
}

export function OutlinePage({ id, query }: { id: string; query: URLSearchParams }) {
  const analyses = useAnalyses();
  const opened = useLoaded(may("operator") && id, () => open(id, query.get("job")));
  if (!may("operator")) {
    return (
      <>
        <Heading title="Outline" back={["Worklist", "#/"]} />
        <Empty
          icon={Lock}
          title="Outlining needs the operator role"
          note="Ask an admin for another key."
        />
      </>
    );
  }
  if (!opened.value || !analyses) return <Pending of={opened} page="Outline" />;
  return <Editor opened={opened.value} analyses={analyses} asked={query} />;
}
