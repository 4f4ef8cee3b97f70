/** A line through a series of values. */

import { box, h, svg } from "./dom";
import { short } from "./numbers";

/** The series spans `length` positions, of which `values` are the first. */
export function plot(label: string, values: readonly number[], length = values.length): HTMLElement {
  const finite = values.filter(Number.isFinite);
  const low = finite.reduce((a, b) => Math.min(a, b), 0);
  const high = finite.reduce((a, b) => Math.max(a, b), low) || (low < 0 ? 0 : 1);
  const x = (index: number): number => (100 * index) / Math.max(1, length - 1);
  const y = (value: number): number => (100 * (high - value)) / (high - low);
  const points = values.flatMap((value, index) => (Number.isFinite(value) ? [`${x(index)},${y(value)}`] : []));
  const closed = [`0,${y(0)}`, ...points, `${x(Math.max(0, values.length - 1))},${y(0)}`];
  const labels = (numbers: number[]): HTMLElement[] => numbers.map((number) => h("span", {}, short(number, 3)));
  return box(
    "plot",
    box("y-axis", ...labels([high, (low + high) / 2, low])),
    svg(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
      svg("polygon", { class: "area", points: closed.join(" ") }),
      svg("polyline", { class: "line", points: points.join(" ") }),
    ),
    box("x-axis", ...labels([0, length])),
  );
}
