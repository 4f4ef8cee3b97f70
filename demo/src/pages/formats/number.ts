/** One number: what it is stored as, with bits to flip. */

import { type DType, scope, tensor } from "wefter";

import type { Page } from "../../page";
import { field, figures, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { short } from "../../ui/numbers";
import type { Format, Value } from "./format";

export interface Reading {
  readonly code: bigint;
  readonly value: Value;
}

/** What a visitor has typed, if it is a number. */
function parse(text: string): Value | undefined {
  if (/^-?[1-9]\d*$/.test(text)) return BigInt(text);
  const value = Number(text.replace(/inf$/i, "Infinity"));
  return text === "" || (Number.isNaN(value) && !/^nan$/i.test(text)) ? undefined : value;
}

/** `onRead` hears of each code that is shown. */
export function numberEditor(
  page: Page,
  label: string,
  format: Format,
  initial: string,
  onRead: (reading: Reading) => void,
): HTMLElement {
  const input = h("input", { type: "text", value: initial, spellcheck: false, autocomplete: "off" });
  const facts = h("div");
  /** A code that was set bit by bit, or `undefined` to go by the text. */
  let flipped: bigint | undefined;
  let code = 0n;

  const refresh = page.latest(async (): Promise<void> => {
    const wanted = flipped === undefined ? parse(input.value.trim()) : undefined;
    const next = flipped ?? (wanted === undefined ? undefined : await format.encode(wanted));
    input.ariaInvalid = String(next === undefined);
    if (next === undefined) {
      facts.replaceChildren(hint("Type a number, such as 0.1, -7, 1e9, inf or nan."));
      return;
    }
    const [value = NaN] = await format.decode([(code = next)]);
    const text = Object.is(value, -0) ? "-0" : String(value);
    if (flipped !== undefined) input.value = text;
    for (const [place, bit] of bits.entries()) {
      const isSet = (code & mask(place)) !== 0n;
      [bit.textContent, bit.ariaPressed] = [isSet ? "1" : "0", String(isSet)];
    }
    const error = wanted === undefined || Object.is(wanted, value) ? 0 : Number(value) - Number(wanted);
    facts.replaceChildren(figures({ "Stored as": text, Error: short(error, 3), Code: `0x${code.toString(16)}` }));
    onRead({ code, value });
  });
  const mask = (place: number): bigint => 1n << BigInt(format.roles.length - 1 - place);
  const bits = format.roles.map((role, place) => {
    const ariaLabel = `Bit ${format.roles.length - 1 - place}, ${role}`;
    const onclick = (): void => {
      flipped = (flipped ?? code) ^ mask(place);
      refresh();
    };
    return h("button", { type: "button", className: `bit ${role}`, ariaLabel, onclick }, "0");
  });
  input.oninput = () => {
    flipped = undefined;
    refresh();
  };
  refresh();
  const legend = [...new Set(format.roles)].map((role) => h("span", { className: `key ${role}` }, role));
  return box("stack", field(label, input), box("bits", ...bits), box("row hint", ...legend), facts);
}

/** The bytes of a string or a byte string. */
export function textEditor(page: Page, dtype: DType): HTMLElement {
  const input = h("input", { type: "text", value: "wëft", maxLength: 40 });
  const stored = box("bits");
  const refresh = page.latest(async () => {
    const data = dtype === "string" ? input.value : new TextEncoder().encode(input.value);
    const bytes = await scope(() => tensor([data], { dtype }).bytes());
    const cell = (byte: number, at: number): HTMLElement =>
      box(`bit ${at < 4 ? "exponent" : "mantissa"}`, byte.toString(16).padStart(2, "0"));
    stored.replaceChildren(...Array.from(bytes, cell));
  });
  input.oninput = refresh;
  refresh();
  return box("stack", field("Text", input), stored, hint("Its length in four bytes, and then its bytes in UTF-8."));
}
