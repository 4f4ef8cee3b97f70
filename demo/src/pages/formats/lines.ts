/** Number lines: all of a format's values, and those next to one of them. */

import { hint } from "../../ui/controls";
import { box, h, styled } from "../../ui/dom";
import { short } from "../../ui/numbers";
import type { Format, Value } from "./format";

const SHOWN = 256;

interface Tick {
  /** From 0 to 1. */
  readonly at: number;
  readonly className: string;
  readonly label?: string;
}

function line(ariaLabel: string, ticks: Tick[]): HTMLElement {
  const tick = ({ at, className, label }: Tick): HTMLElement =>
    styled(box(`tick ${className}`, label !== undefined && h("span", {}, label)), { left: `${100 * at}%` });
  return h(
    "div",
    { className: "number-line", role: "img", ariaLabel },
    ...ticks.filter(({ at }) => at >= 0 && at <= 1).map(tick),
  );
}

const isFinite = (value: Value): boolean => Number.isFinite(Number(value));

export async function wholeRange(format: Format, chosen: Value): Promise<HTMLElement[]> {
  const { info, codes } = format;
  const isLogarithmic = info.kind === "float" && info.max > 1000;
  const all = (await format.decode(format.sample(SHOWN))).map(Number).filter(isFinite);
  const values = all.filter((value) => !isLogarithmic || value > 0);
  let [low, high] = info.kind === "integer" ? [Number(info.min), Number(info.max)] : [0, 1];
  if (info.kind === "float") [low, high] = [isLogarithmic ? info.minPositive : -info.max, info.max];
  const warp = (value: number): number => (isLogarithmic ? Math.log2(Math.abs(value)) : value);
  const place = (value: number): number => (warp(value) - warp(low)) / (warp(high) - warp(low));
  const isSubnormal = (value: number): boolean =>
    info.kind === "float" && value !== 0 && Math.abs(value) < info.minNormal;
  const marks = [low, ...(isLogarithmic ? [1] : low < 0 ? [0] : []), high];
  const ticks = [
    ...values.map((value) => ({ at: place(value), className: isSubnormal(value) ? "subnormal" : "" })),
    ...marks.map((value) => ({ at: place(value), className: "mark", label: short(value, 3) })),
    { at: place(Number(chosen)), className: "chosen" },
  ];
  const which = codes > SHOWN ? `One code in ${short(Number(codes) / SHOWN, 3)}` : "Every finite value";
  const scale = isLogarithmic ? ", by size on a logarithmic scale" : "";
  const hasRoom = values.some((value) => isSubnormal(value) && (isLogarithmic || value > high / 100));
  const caption = `${which}${scale}.${hasRoom ? " Subnormals are green." : ""}`;
  return [line(caption, ticks), hint(caption)];
}

export async function neighbours(format: Format, code: bigint, chosen: Value): Promise<HTMLElement[]> {
  if (!isFinite(chosen)) return [hint("This code is not a point on the line.")];
  const values = [...new Set((await format.decode(format.around(code, 2))).filter(isFinite))];
  const offset = (value: Value): number =>
    Number(typeof value === "bigint" ? value - BigInt(chosen) : value - Number(chosen));
  const [low, high] = [Math.min(...values.map(offset)), Math.max(...values.map(offset))];
  // Long numbers would overlap, so those are given by their distance.
  const isBrief = values.every((value) => String(value).length <= 8);
  const label = (value: Value): string =>
    isBrief ? String(value) : value === chosen ? "here" : `${offset(value) > 0 ? "+" : ""}${short(offset(value), 2)}`;
  const tick = (value: Value): Tick => ({
    at: (offset(value) - low) / (high - low),
    className: value === chosen ? "chosen" : "mark",
    label: label(value),
  });
  return [
    line(`The nearest values are ${values.join(", ")}`, values.map(tick)),
    hint("The nearest values. There are none between them."),
  ];
}
