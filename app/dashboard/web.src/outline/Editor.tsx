// The scan with its tools on one side; its scale, its preview and its details on the other.
import { useRef, useState } from "preact/hooks";
import { address } from "../api/client";
import type { Analysis } from "../api/types";
import { link } from "../state/route";
import { ClassList, type Toggles } from "../ui/classes";
import { DetailFields } from "../ui/choosing";
import { type Choices, Segments } from "../ui/controls";
import { Measurements, VerdictNotice, Warnings } from "../ui/findings";
import { Badge, Card, Heading, Notice, Spinner } from "../ui/layout";
import { joined, place } from "../ui/words";
import { Frames } from "../viewer/Frames";
import { Overlay } from "../viewer/Overlay";
import { type Tool, Viewer } from "../viewer/Viewer";
import { Finish, lastSpacing, Neighbours, useSiblings } from "./Finish";
import { AreaMark, OutlineMarks, RulerMark } from "./Marks";
import type { Opened } from "./OutlinePage";
import { type Scale, ScaleFields, scaleFields, spacingWords } from "./scale";
import { Settings } from "./Settings";
import { HINTS, Toolbar, type ToolName } from "./Toolbar";
import { alongAxis, brushTool, polygonTool, type Span, spanTool } from "./tools";
import { type Draft, useDraft } from "./useDraft";

const DIAGNOSES: Choices = [
  ["healthy", "Healthy"],
  ["tendinopathic", "Tendinopathic"],
];

function boxOf(corners: Span): [number, number, number, number] {
  const [x0, y0, x1, y1] = corners.flat().map(Math.round) as [number, number, number, number];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1) + 1, Math.max(y0, y1) + 1];
}

export function Editor(props: { opened: Opened; analyses: Analysis[]; asked: URLSearchParams }) {
  const { opened, analyses } = props;
  const { scan, info } = opened;
  const draft = useDraft(opened, analyses, props.asked);
  const { history, scale, preview } = draft;
  const siblings = useSiblings(scan);
  const outlines = draft.takes !== "unused";
  const usualTool = !outlines ? "pan" : history.value.stored ? "brush" : "polygon";
  const [picked, setTool] = useState<ToolName>(draft.scaled ? usualTool : "ruler");
  const toolName = outlines || picked === "ruler" || picked === "area" ? picked : "pan";
  const [radius, setRadius] = useState(Math.round(info.rows / 40));
  const [hidden, onHidden] = useState<number[]>([]);
  const [corners, setCorners] = useState<Span>();
  const rulerInput = useRef<HTMLInputElement | null>(null);

  function onScale(next: Scale) {
    draft.setScale(next);
    if (next.way === "ruler" && !next.span) setTool("ruler");
    else if (toolName === "ruler" && scaleFields(next, info)) setTool(usualTool);
  }

  const tools: Record<ToolName, Tool | undefined> = {
    polygon: polygonTool(history),
    brush: brushTool(history, radius, false),
    eraser: brushTool(history, radius, true),
    ruler: spanTool(
      scale.span,
      (span, { fresh, done }) => {
        // The distance that was typed for one ruler says nothing of the next.
        draft.setScale(
          span ? { ...scale, way: "ruler", span, amount: fresh ? "" : scale.amount } : scale,
        );
        if (fresh && done) setTimeout(() => rulerInput.current?.focus());
      },
      alongAxis,
    ),
    area: spanTool(corners, (span, { done }) => {
      setCorners(span);
      if (span && done) draft.setArea(boxOf(span));
    }),
    pan: undefined,
  };

  const { found } = preview;
  const shown = found?.result.scan.frame === draft.frame ? found : undefined;
  const spacing = draft.scaled?.spacing_mm?.split(",").map(Number);
  const inForce =
    shown?.result.scan.spacing_mm ?? spacing ?? (scale.way === "stored" && info.spacing_mm);
  const screen = address(`/v1/scans/${scan.id}/screen.png`, { frame: draft.frame });
  return (
    <>
      <Heading
        title={scan.subject ?? scan.name ?? "Scan"}
        note={joined(
          scan.subject && scan.name,
          place(scan),
          `${info.columns} × ${info.rows} pixels`,
        )}
        back={scan.dataset_id ? ["Dataset", link("datasets", scan.dataset_id)] : ["Worklist", "#/"]}
        actions={<Neighbours siblings={siblings} changed={draft.changed} />}
      />
      <div class="workspace">
        <div class="lightbox">
          <Toolbar
            tool={toolName}
            onTool={setTool}
            history={outlines ? history : undefined}
            radius={radius}
            onRadius={setRadius}
          />
          <Viewer src={screen} rows={info.rows} columns={info.columns} tool={tools[toolName]}>
            {shown && <Overlay {...shown} labels={shown.map} hidden={hidden} />}
            {outlines && (
              <OutlineMarks
                outline={history.value}
                faint={!!shown}
                handles={toolName === "polygon"}
              />
            )}
            {scale.span && <RulerMark span={scale.span} />}
            {toolName === "area" && <AreaMark area={corners ? boxOf(corners) : info.area} />}
          </Viewer>
          <Frames frame={draft.frame} frames={info.frames} onFrame={draft.setFrame} />
          <p class="toolbar note">{HINTS[toolName]}</p>
        </div>
        <div class="panel">
          <div class="cards">
            <Card
              title="Scale"
              actions={
                inForce ? (
                  <Badge tone="good">{spacingWords(inForce)}</Badge>
                ) : (
                  <Badge tone="warn">Not set</Badge>
                )
              }
            >
              <ScaleFields
                scale={scale}
                onScale={onScale}
                info={info}
                byLength={outlines && info.spacing_source !== "given"}
                earlier={lastSpacing.get(scan.dataset_id)}
                rulerInput={(input) => void (rulerInput.current = input)}
              />
            </Card>
            <Card title="Preview" note="Nothing is kept until you save or analyse.">
              {opened.unread && outlines && (
                <Notice tone="warn" title="The stored labels are not shown">
                  {opened.unread} A new outline replaces them.
                </Notice>
              )}
              <Findings draft={draft} hidden={hidden} onHidden={onHidden} />
            </Card>
            <Card title="Details">
              <DetailFields
                value={draft.details}
                onValue={draft.setDetails}
                stored={draft.stored}
              />
            </Card>
            <Card title="Method">
              <Settings
                analyses={analyses}
                choice={draft.choice}
                onChoice={draft.setChoice}
                used={found?.result}
              />
            </Card>
          </div>
          <div class="finish">
            {scan.dataset_id && (
              <div class="row">
                <span class="note">Diagnosis</span>
                <Segments
                  label="Diagnosis"
                  choices={DIAGNOSES}
                  value={draft.diagnosis}
                  onValue={draft.setDiagnosis}
                />
              </div>
            )}
            <Finish draft={draft} scan={scan} siblings={siblings} />
          </div>
        </div>
      </div>
    </>
  );
}

function Findings({ draft, ...toggles }: { draft: Draft } & Toggles) {
  const { found, error, fresh } = draft.preview;
  if (draft.lacksScale)
    return <Notice>Set the scale first: texture and sizes depend on it.</Notice>;
  if (draft.lacksOutline)
    return <Notice>Outline a long stretch of the tendon. Its classes appear as you draw.</Notice>;
  if (error) return <Notice tone={error.status === 422 ? "warn" : "bad"}>{error.message}</Notice>;
  if (!found) return <Spinner />;
  return (
    <div class="stack preview" aria-busy={!fresh}>
      <ClassList {...found} {...toggles} />
      <Warnings result={found.result} />
      {found.result.verdict && <VerdictNotice result={found.result} />}
      <Measurements result={found.result} />
    </div>
  );
}
