// Everything that the user has said about a scan so far, its preview, and how it is saved.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type Fields, form, send } from "../api/client";
import type { Analysis, Job } from "../api/types";
import type { Details } from "../ui/choosing";
import { useHistory } from "./history";
import { encloses, maskOf } from "./outline";
import type { Opened } from "./OutlinePage";
import { firstScale, scaleFields } from "./scale";
import { type Choice, paramsJson } from "./Settings";
import { usePreview } from "./usePreview";

export function useDraft(opened: Opened, analyses: Analysis[], asked: URLSearchParams) {
  const { scan, job, info } = opened;
  const stored: Details = {
    subject: scan.subject ?? "",
    site: scan.site ?? "",
    side: scan.side ?? "",
    acquired_at: scan.acquired_at?.slice(0, 10) ?? "",
  };
  const history = useHistory(opened.outline);
  const [scale, setScale] = useState(firstScale(info));
  const [area, setArea] = useState(info.area_given ? info.area : undefined);
  const [frame, setFrame] = useState(info.frame);
  const [details, setDetails] = useState(stored);
  const [diagnosis, setDiagnosis] = useState<string>(scan.diagnosis ?? "");
  const [choice, setChoice] = useState<Choice>({
    analysis: job?.analysis ?? asked.get("analysis") ?? "tendon",
    model: job?.model_id ?? asked.get("model") ?? "",
    params: Object.fromEntries(
      Object.entries(job?.result?.params ?? {}).map(([name, value]) => [name, `${value ?? ""}`]),
    ),
  });

  const takes = analyses.find(({ name }) => name === choice.analysis)?.mask ?? "required";
  const outline = takes !== "unused" && encloses(history.value) ? history.value : undefined;
  const scaled = scaleFields(scale, info);
  // An unfinished scale must not fall back, unseen, on the one that is stored.
  const lacksScale =
    !scaled && (takes === "required" || !!info.spacing_mm || !!info.mask_length_mm);
  const lacksOutline = takes === "required" && !outline;
  const reading = { ...scaled, frame, area: area && `${area}` };
  const method = { analysis: choice.analysis, model: choice.model, params: paramsJson(choice) };
  const mask = (use: "preview" | "keep" = "keep") =>
    outline && maskOf(outline, info.columns, info.rows, use);

  const fields = { ...reading, ...method, site: details.site.trim() };
  const draft = useMemo(
    () => (lacksScale || lacksOutline ? undefined : () => ({ ...fields, mask: mask("preview") })),
    [outline, lacksScale, JSON.stringify(fields)],
  );
  const preview = usePreview(scan.id, draft);

  // A stored length is that of the stored outline. Once that is redrawn, its spacing stands in.
  const inherited = useRef(scale.way === "length" ? scale : null);
  const redrawn = history.value !== opened.outline;
  useLayoutEffect(() => {
    if (!redrawn || scale !== inherited.current) return;
    const spacing = preview.found?.result.scan.spacing_mm?.[0];
    setScale({ ...scale, way: "pixel", amount: spacing?.toPrecision(5) ?? "" });
  }, [redrawn]);

  const said = JSON.stringify([reading, details, diagnosis]);
  const changed = useRef(said).current !== said || redrawn;
  useEffect(() => {
    const hold = (event: Event) => changed && event.preventDefault();
    addEventListener("beforeunload", hold);
    return () => removeEventListener("beforeunload", hold);
  }, [changed]);

  const change = (fields: Fields) => send("PATCH", `/v1/scans/${scan.id}`, form(fields));

  function saveDetails() {
    const corrected = Object.entries(details).filter(
      ([name, text]) => text !== stored[name as keyof Details],
    );
    return change({ ...Object.fromEntries(corrected), diagnosis });
  }

  function saveReading() {
    // A mask that was only looked at stays the file that it came as.
    const fresh = takes === "required" && (redrawn || job || frame !== info.frame) && mask();
    return change(fresh ? { ...reading, mask: fresh } : { ...reading, frame: null });
  }

  const save = () => saveDetails().then(saveReading);

  async function analyse(everyFrame: boolean): Promise<Job> {
    await saveDetails();
    const reference = job?.reference ?? scan.name?.slice(-200);
    const order = { ...reading, ...method, mask: mask(), scan_id: scan.id, reference };
    const made = await send<Job>(
      "POST",
      "/v1/jobs",
      form({ ...order, frame: everyFrame ? "all" : frame }),
    );
    // Last: given to a scan that a DICOM rule left waiting, a mask would start a job of its own.
    await saveReading();
    return made;
  }

  return {
    ...{ history, scale, setScale, area, setArea, frame, setFrame, choice, setChoice },
    ...{ stored, details, setDetails, diagnosis, setDiagnosis },
    ...{ takes, scaled, lacksScale, lacksOutline, preview, changed, save, analyse },
  };
}

export type Draft = ReturnType<typeof useDraft>;
