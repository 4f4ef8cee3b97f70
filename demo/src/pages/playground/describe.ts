/** Chooses how to show a value, and reads what that takes. */

import { Tensor, dtypeInfo, scope, toImageData } from "wefter";

import { DIVERGING, EMBER, type Palette, paint } from "../../colors";
import { short } from "../../ui/numbers";

export type View =
  | { kind: "text"; text: string }
  | { kind: "table"; rows: (number | bigint | boolean)[][] }
  | { kind: "plot"; values: number[] }
  | { kind: "image"; pixels: ImageData }
  | { kind: "heat"; pixels: ImageData; palette: Palette; low: number; high: number };

/** A view, with the visitor's title and the tensor's dtype and shape. */
export type Output = View & { title: string; type: string };

const [TABLE_SIDE, MOST_POINTS, MOST_PIXELS] = [12, 2048, 1024];

export async function describe(value: unknown, title: string): Promise<Output> {
  if (value instanceof Tensor)
    return { ...(await view(value)), title, type: `${value.dtype} [${value.shape.join(", ")}]` };
  return { kind: "text", text: Array.isArray(value) ? value.map(print).join(" ") : print(value), title, type: "" };
}

async function view(x: Tensor): Promise<View> {
  const { rank, shape } = x;
  const isImage = rank === 3 && [1, 3, 4].includes(shape[2] ?? 0) && x.size > 4 * TABLE_SIDE ** 2;
  if (x.size === 0 || (rank > 2 && !isImage) || !["float", "integer", "bool"].includes(dtypeInfo(x.dtype).kind)) {
    return { kind: "text", text: (await x.text()).replace(/\n.*$/, "") };
  }
  if (isImage) return { kind: "image", pixels: await scope(() => toImageData(thinned(x, MOST_PIXELS))) };
  if (shape.every((size) => size <= TABLE_SIDE)) {
    return { kind: "table", rows: (await scope(() => x.reshape([-1, shape.at(-1) ?? 1]).array())) as number[][] };
  }
  if (rank === 1) return { kind: "plot", values: [...(await scope(() => thinned(x, MOST_POINTS).data("float32")))] };

  using values = scope(() => thinned(x, MOST_PIXELS).toDtype("float32"));
  const finite = (): Tensor => values.isFinite().whereCond(values, 0);
  const [least, greatest] = await scope(() => Promise.all([finite().min().item(), finite().max().item()]));
  const reach = Math.max(-least, greatest);
  const [low, high, palette] = least < 0 && greatest > 0 ? [-reach, reach, DIVERGING] : [least, greatest, EMBER];
  const levels = (): Tensor =>
    values
      .mul(0.5)
      .sub(low / 2)
      .div((high - low) / 2 || 1);
  return { kind: "heat", pixels: await scope(() => toImageData(paint(levels(), palette))), palette, low, high };
}

/** Every few elements of the first two axes, so that neither has more than `most`. */
function thinned(x: Tensor, most: number): Tensor {
  const sizes = x.shape.slice(0, 2);
  const step = Math.ceil(Math.max(...sizes) / most);
  return sizes.reduce((rest, _, axis) => rest.slice(axis, { step }), x);
}

function print(value: unknown): string {
  if (typeof value === "number") return short(value, 7);
  if (typeof value !== "object" || value === null || value instanceof Tensor || value instanceof Error)
    return String(value);
  if (Symbol.iterator in value) {
    const items = Array.from(value as Iterable<unknown>);
    return `[${items.slice(0, 100).map(print).join(", ")}${items.length > 100 ? ", …" : ""}]`;
  }
  return `{ ${Object.entries(value)
    .map(([name, item]) => `${name}: ${print(item)}`)
    .join(", ")} }`;
}
