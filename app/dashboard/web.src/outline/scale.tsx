// The scale of a scan: from its file, its ruler, a pixel's size, or the outline's length.
import type { FrameInfo } from "../api/types";
import { Button, type Choices, Input, Segments, Select } from "../ui/controls";
import type { Span } from "./tools";

export interface Scale {
  way: "stored" | "ruler" | "pixel" | "length";
  /** As typed. */
  amount: string;
  unit: string;
  span?: Span;
}

const MM_IN: Record<string, number> = { cm: 10, mm: 1 };
const SHORT_RULER_PX = 80;

export function firstScale(info: FrameInfo): Scale {
  if (info.mask_length_mm) return { way: "length", amount: `${info.mask_length_mm}`, unit: "cm" };
  return { way: info.spacing_mm ? "stored" : "ruler", amount: "", unit: "cm" };
}

/** In rows, since one number is the spacing between rows. */
const rulerLength = ([[x0, y0], [x1, y1]]: Span, aspect: number) =>
  Math.hypot((x1 - x0) / aspect, y1 - y0);

/** As fields of a request; none while the user has not finished saying what it is. */
export function scaleFields({ way, amount, unit, span }: Scale, info: FrameInfo) {
  if (way === "stored") {
    return { spacing_mm: info.spacing_source === "given" ? `${info.spacing_mm}` : undefined };
  }
  if (!(+amount > 0)) return undefined;
  if (way === "pixel") return { spacing_mm: amount };
  if (way === "length") return { mask_length_mm: amount };
  const rows = span && rulerLength(span, info.aspect);
  return rows ? { spacing_mm: ((+amount * MM_IN[unit]!) / rows).toPrecision(5) } : undefined;
}

export const spacingWords = (spacing: number[]) =>
  `${[...new Set(spacing.map((mm) => +mm.toPrecision(3)))].join(" × ")} mm a pixel`;

interface Props {
  scale: Scale;
  onScale: (scale: Scale) => void;
  info: FrameInfo;
  byLength: boolean;
  /** The spacing that was set for the scan before this one. */
  earlier?: string;
  rulerInput: (input: HTMLInputElement | null) => void;
}

export function ScaleFields({ scale, onScale, info, byLength, earlier, rulerInput }: Props) {
  const ways: Choices = [
    ["ruler", "Ruler"],
    ["pixel", "Pixel size"],
  ];
  if (info.spacing_mm) ways.unshift(["stored", info.spacing_source === "given" ? "Saved" : "File"]);
  if (byLength) ways.push(["length", "Length"]);
  const amount = {
    type: "number" as const,
    min: 0,
    value: scale.amount,
    onValue: (amount: string) => onScale({ ...scale, amount }),
  };
  const rows = scale.span ? rulerLength(scale.span, info.aspect) : 0;
  return (
    <>
      <Segments
        label="Source of the scale"
        choices={ways}
        value={scale.way}
        onValue={(way) => onScale({ way: way as Scale["way"], amount: "", unit: scale.unit })}
      />
      {scale.way === "pixel" && <Input label="Height of one pixel, mm" {...amount} />}
      {scale.way === "length" && (
        <Input
          label="True length of the outline, mm"
          hint="The scale then follows the outline."
          {...amount}
        />
      )}
      {scale.way === "ruler" && !rows && (
        <p class="note">Drag along the scan’s own depth scale, from one mark to a distant one.</p>
      )}
      {scale.way === "ruler" && rows > 0 && (
        <div class="with-unit">
          <Input
            label="Distance between the marks"
            hint={rows < SHORT_RULER_PX ? "A longer drag gives a truer scale." : undefined}
            ref={rulerInput}
            {...amount}
          />
          <Select
            label="Unit"
            choices={Object.keys(MM_IN).map((unit) => [unit, unit])}
            value={scale.unit}
            onValue={(unit) => onScale({ ...scale, unit })}
          />
        </div>
      )}
      {earlier && !scaleFields(scale, info) && (
        <Button onClick={() => onScale({ way: "pixel", amount: earlier, unit: scale.unit })}>
          As the last scan: {spacingWords([+earlier])}
        </Button>
      )}
    </>
  );
}
