/** A picture or a weight matrix, beside its cast and the error. */

import { type Tensor, dispose, draw, scope, tensor } from "wefter";

import { DIVERGING, EMBER, paint } from "../../colors";
import type { Page } from "../../page";
import { card, chips, figures, filePicker, hint } from "../../ui/controls";
import { box, h } from "../../ui/dom";
import { metric, short } from "../../ui/numbers";
import { measure, picture, readPixels, roundTrip, weights } from "./cast";
import type { Format } from "./format";

const SUBJECTS = { Picture: picture, Weights: weights };

export function gallery(page: Page, format: () => Format): { element: HTMLElement; refresh: () => void } {
  const held = page.own({ subject: scope(picture).eval() });
  const pane = (caption: string): [HTMLCanvasElement, HTMLElement] => [
    h("canvas", { className: "pixelated", role: "img", ariaLabel: caption }),
    h("figcaption", {}, caption),
  ];
  const panes = [pane("float32"), pane("Cast"), pane("Error")] as const;
  const [facts, complaint] = [h("div"), hint()];
  const scaled = h("input", { type: "checkbox", checked: true });

  const refresh = page.latest(async (): Promise<void> => {
    const [chosen, x] = [format(), held.subject];
    const { size, rank } = x;
    const [measured] = await scope(() => {
      const cast = roundTrip(x, chosen, scaled.checked).eval();
      const error = cast.sub(x);
      const measures = measure(x, error).eval();
      const look = (values: Tensor): Tensor =>
        rank === 3 ? values : paint(values.div(measures.select(0, 0)).mul(2.5).tanh().add(1).div(2), DIVERGING);
      const worst = (rank === 3 ? error.abs().max(2) : error.abs()).div(measures.select(0, 1));
      const drawn = [draw(look(x), panes[0][0]), draw(look(cast), panes[1][0]), draw(paint(worst, EMBER), panes[2][0])];
      return Promise.all([measures.data("float32"), ...drawn]);
    });
    const [, worst = NaN, noise = NaN, signal = NaN] = measured;
    panes[1][1].textContent = chosen.dtype;
    const isLost = !Number.isFinite(noise);
    panes[2][1].textContent = isLost ? "Error" : `Error, up to ${short(worst, 2)}`;
    if (isLost) {
      facts.replaceChildren(hint(`Some of these values have no place in ${chosen.dtype}, and are lost.`));
      return;
    }
    facts.replaceChildren(
      figures({
        "Signal to noise": noise === 0 ? "exact" : `${short(20 * Math.log10(signal / noise), 3)} dB`,
        "RMS error": short(noise, 2),
        Size: metric((size * chosen.info.bits) / 8, "B"),
        "In float32": metric(size * 4, "B"),
      }),
    );
  });
  const choose = (make: () => Tensor): void => {
    dispose(held);
    held.subject = scope(make).eval();
    complaint.textContent = "";
    refresh();
  };
  const open = async (file: File): Promise<void> => {
    const pixels = await readPixels(file).catch(() => undefined);
    if (!pixels) complaint.textContent = `${file.name} is not an image that this browser can read.`;
    else if (!page.signal.aborted) choose(() => tensor(pixels).slice(2, [0, 3]));
  };
  scaled.onchange = refresh;

  const controls = box(
    "row",
    chips("Subject", ["Picture", "Weights"], "Picture", (name) => choose(SUBJECTS[name])),
    filePicker("Your own image", { accept: "image/*" }, ([file]) => page.attempt(() => file && open(file))),
    h("label", { className: "field" }, scaled, "Scale to fill the range"),
  );
  const views = box("panes", ...panes.map((parts) => h("figure", {}, ...parts)));
  return { element: card("A whole tensor", controls, complaint, views, facts), refresh };
}
