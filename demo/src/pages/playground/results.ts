/** Shows what a run gave: its values, and its kernels. */

import type { KernelProfile } from "wefter";

import { gradient } from "../../colors";
import { bar, hint } from "../../ui/controls";
import { box, h, styled } from "../../ui/dom";
import { listing } from "../../ui/highlight";
import { count, duration, short } from "../../ui/numbers";
import { plot } from "../../ui/plot";
import type { Output } from "./describe";

export function result(output: Output): HTMLElement {
  const { title, type } = output;
  const caption = Boolean(title || type) && h("figcaption", {}, h("strong", {}, title), h("code", {}, type));
  return h("figure", { className: "result" }, caption, ...body(output));
}

function body(output: Output): HTMLElement[] {
  switch (output.kind) {
    case "text":
      return [h("pre", { tabIndex: 0 }, output.text)];
    case "table":
      return [h("div", { className: "scrolls", tabIndex: 0 }, table(output.rows))];
    case "plot":
      return [plot(output.title || "A plot of the values", output.values)];
    case "image":
      return [picture(output.pixels, output.title)];
    case "heat": {
      const scale = styled(box("scale"), { background: gradient(output.palette) });
      return [picture(output.pixels, output.title), box("legend", short(output.low, 3), scale, short(output.high, 3))];
    }
  }
}

function table(rows: (number | bigint | boolean)[][]): HTMLElement {
  const size = (value: number | bigint | boolean): number =>
    Number.isFinite(Number(value)) ? Math.abs(Number(value)) : 0;
  const greatest = Math.max(...rows.flat().map(size)) || 1;
  const cell = (value: number | bigint | boolean): HTMLElement =>
    styled(h("td", {}, short(value)), { "--level": size(value) / greatest });
  return h("table", { className: "values" }, ...rows.map((row) => h("tr", {}, ...row.map(cell))));
}

function picture(pixels: ImageData, title: string): HTMLElement {
  const { width, height } = pixels;
  const className = Math.max(width, height) < 200 ? "pixelated" : "";
  const canvas = h("canvas", { width, height, className, role: "img", ariaLabel: title || "A picture of the values" });
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return styled(canvas, { "max-width": `${(22 * width) / height}rem` });
}

export function kernelList(kernels: KernelProfile[] | undefined): HTMLElement[] {
  if (!kernels) return [hint("The CPU runs each op by itself. With WebGPU, the fused kernels are listed here.")];
  if (kernels.length === 0) return [hint("No kernel ran. Work starts when a value is shown or read.")];
  const total = ({ milliseconds = 0, calls }: KernelProfile): number => milliseconds * calls;
  const longest = Math.max(...kernels.map(total)) || 1;
  const row = (kernel: KernelProfile): HTMLElement => {
    const { name, calls, workgroups, milliseconds, wgsl } = kernel;
    const time = milliseconds === undefined ? "not timed" : milliseconds > 0 ? duration(total(kernel)) : "too brief";
    const size = h("span", { className: "hint" }, `${count(calls, "call")} of ${count(workgroups, "workgroup")}`);
    const summary = h("summary", {}, h("code", {}, name), size, bar(total(kernel) / longest), h("span", {}, time));
    const details = h("details", { className: "kernel" }, summary);
    details.addEventListener("toggle", () => details.append(listing(wgsl, `The WGSL of ${name}`)), { once: true });
    return details;
  };
  return [...kernels.map(row), hint("Open a kernel to read its WGSL. A browser rounds the GPU's clock.")];
}
