// Leaving the editor: by analysing, by saving, or to another scan of the dataset.
import { ChevronLeft, ChevronRight, Film, Play, Save } from "lucide-preact";
import type { Scan } from "../api/types";
import { useAll } from "../state/resources";
import { go, link } from "../state/route";
import { Button } from "../ui/controls";
import { toast } from "../ui/messages";
import type { Draft } from "./useDraft";

/** By dataset, to offer for its next scan. */
export const lastSpacing = new Map<string | null, string>();

export function useSiblings(scan: Scan) {
  const newestFirst = useAll<Scan>(scan.dataset_id && `/v1/scans?dataset_id=${scan.dataset_id}`);
  const all = newestFirst.value?.toReversed();
  const at = all?.findIndex(({ id }) => id === scan.id) ?? -1;
  return all && { at, total: all.length, previous: all[at - 1], next: all[at + 1] };
}

type Siblings = ReturnType<typeof useSiblings>;

const UNSAVED = {
  title: "Leave without saving?",
  text: "What you have changed on this scan will be lost.",
  yes: "Leave",
};

export function Neighbours({ siblings, changed }: { siblings: Siblings; changed: boolean }) {
  if (!siblings) return null;
  const toward = (scan?: Scan) => ({
    disabled: !scan,
    confirm: changed ? UNSAVED : undefined,
    onClick: () => go(link("scans", scan?.id)),
  });
  return (
    <>
      <span class="note figure">
        Scan {siblings.at + 1} of {siblings.total}
      </span>
      <Button icon={ChevronLeft} label="Previous scan" {...toward(siblings.previous)} />
      <Button icon={ChevronRight} label="Next scan" {...toward(siblings.next)} />
    </>
  );
}

export function Finish({
  draft,
  scan,
  siblings,
}: {
  draft: Draft;
  scan: Scan;
  siblings: Siblings;
}) {
  const { found, error, fresh } = draft.preview;
  const analyse = (everyFrame: boolean) => ({
    disabled: !found || !fresh,
    onClick: async () => go(link("jobs", (await draft.analyse(everyFrame)).id)),
  });

  async function saveAndGoOn() {
    await draft.save();
    const spacing = draft.scaled?.spacing_mm;
    if (spacing && !spacing.includes(",")) lastSpacing.set(scan.dataset_id, spacing);
    if (!siblings?.next) toast("Saved. That was the dataset’s last scan.");
    go(siblings?.next ? link("scans", siblings.next.id) : link("datasets", scan.dataset_id));
  }

  // A cleared outline would quietly keep the stored one, and one without a scale cannot be used.
  const unfinished = draft.lacksOutline ? !!draft.history.undo : draft.lacksScale;
  return (
    <div class="row">
      {draft.takes === "unused" && scan.frames > 1 && (
        <Button icon={Film} {...analyse(true)}>
          Analyse all {scan.frames} frames
        </Button>
      )}
      <Button icon={Play} tone={scan.dataset_id ? undefined : "primary"} {...analyse(false)}>
        Analyse
      </Button>
      {scan.dataset_id && (
        <Button
          icon={Save}
          tone="primary"
          disabled={!siblings || !!error || !fresh || unfinished}
          onClick={saveAndGoOn}
        >
          {siblings && !siblings.next ? "Save and finish" : "Save and next"}
        </Button>
      )}
    </div>
  );
}
