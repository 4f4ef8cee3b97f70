/** Number formats: a dtype's bits, its values, and what it does to a tensor. */

import { DTYPES, type DType, dtypeInfo } from "wefter";

import type { Page } from "../../page";
import { card, chips, figures, heading } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { short } from "../../ui/numbers";
import { Format } from "./format";
import { gallery } from "./gallery";
import { neighbours, wholeRange } from "./lines";
import { type Reading, numberEditor, textEditor } from "./number";

const FIRST: DType = "float8_e4m3fn";
const GROUPS = { Floats: ["float"], Integers: ["integer"], Others: ["bool", "complex", "text"] };

export function show(page: Page): void {
  let format = new Format(FIRST);
  let reading: (Reading & { format: Format }) | undefined;
  const [editors, lines, limits] = [box("stack"), box("stack tight"), h("div")];
  const values = card("Its values", limits, lines);
  const tensors = gallery(page, () => format);

  const drawLines = page.latest(async () => {
    if (!reading) return;
    const { format, code, value } = reading;
    const parts = await Promise.all([wholeRange(format, value), neighbours(format, code, value)]);
    lines.replaceChildren(...parts.flat());
  });
  const choose = (dtype: DType): void => {
    const { kind } = dtypeInfo(dtype);
    values.hidden = tensors.element.hidden = kind === "text";
    if (kind === "text") {
      editors.replaceChildren(textEditor(page, dtype));
      return;
    }
    const own = (format = new Format(dtype));
    const editor = (label: string, initial: string): HTMLElement =>
      numberEditor(page, label, own, initial, (read) => {
        if (own !== format) return;
        reading = { ...read, format };
        drawLines();
      });
    const first = editor(kind === "complex" ? "Real part" : "Value", own.info.kind === "float" ? "3.14159" : "1");
    editors.replaceChildren(first, ...(kind === "complex" ? [editor("Imaginary part", "-0.1")] : []));
    limits.replaceChildren(figures(limitsOf(format)));
    tensors.refresh();
  };

  const group = ([title, kinds]: [string, string[]]): HTMLElement[] => {
    const dtypes = DTYPES.filter((dtype) => kinds.includes(dtypeInfo(dtype).kind));
    return [h("span", { className: "hint" }, title), chips<DType>("dtype", dtypes, FIRST, choose)];
  };
  page.root.append(
    heading(
      "Number formats",
      "Every dtype works on every GPU. Pick one, flip its bits, and see what it keeps and loses.",
    ),
    box(
      "stack",
      box("dtypes", ...Object.entries(GROUPS).flatMap(group)),
      box("columns even", card("Its bits", editors), values),
      tensors.element,
    ),
  );
  choose(FIRST);
}

function limitsOf({ info }: Format): Record<string, string> {
  if (info.kind === "integer") return { Least: short(Number(info.min)), Greatest: short(Number(info.max)) };
  if (info.kind !== "float") return { Least: "false", Greatest: "true" };
  const specials = [info.hasInfinity && "±∞", info.hasNan && "NaN"].filter(Boolean).join(" ");
  return {
    Greatest: short(info.max, 3),
    "Least above 0": short(info.minPositive, 3),
    "Step above 1": short(info.epsilon, 3),
    Specials: specials || "none",
  };
}
