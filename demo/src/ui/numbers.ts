/** Numbers for people to read. */

/** `value` to a few significant digits, with no trailing zeros. */
export function short(value: number | bigint | boolean, digits = 4): string {
  if (typeof value !== "number") return String(value);
  if (Object.is(value, -0)) return "-0";
  const [rounded, size] = [Number(value.toPrecision(digits)), Math.abs(value)];
  if (Number.isInteger(value) && size < 1e10) return String(value);
  return size < 1e-4 || size >= 1e7
    ? (Number.isFinite(rounded) ? rounded : value).toExponential(digits - 1).replace(/\.?0*e\+?/, "e")
    : String(rounded);
}

/** `value` with the prefix that suits it, as in `1.25 GB`. */
export function metric(value: number, unit: string): string {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log10(value) / 3)));
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T"][power] ?? ""}${unit}`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1) return `${short(milliseconds * 1000, 2)} µs`;
  return milliseconds < 1000 ? `${short(milliseconds, 3)} ms` : `${short(milliseconds / 1000, 3)} s`;
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
