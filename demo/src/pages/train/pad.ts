/** A pad to draw a digit on, which gives it in the form of the training images. */

import { h } from "../../ui/dom";

type Point = readonly [x: number, y: number];

const SIDE = 512;
/** The data set's digits were scaled to the height of a bitmap this large, and counted in blocks. */
const [BITMAP, BLOCK, PEN] = [32, 4, 5.5];

function trace(
  context: CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D,
  strokes: Point[][],
  lineWidth: number,
): void {
  Object.assign(context, { lineWidth, lineCap: "round", lineJoin: "round", strokeStyle: "#fff3c4" });
  for (const stroke of strokes) {
    context.beginPath();
    for (const [x, y] of [...stroke.slice(0, 1), ...stroke]) context.lineTo(x, y);
    context.stroke();
  }
}

export class Pad {
  readonly canvas = h("canvas", {
    width: SIDE,
    height: SIDE,
    className: "pad",
    role: "img",
    ariaLabel: "Draw a digit here",
  });
  private strokes: Point[][] = [];

  constructor(onDraw: (pixels: number[]) => void) {
    const { canvas } = this;
    const extend = ({ offsetX, offsetY }: PointerEvent): void => {
      this.strokes.at(-1)?.push([(offsetX * SIDE) / canvas.clientWidth, (offsetY * SIDE) / canvas.clientHeight]);
      this.paint();
      onDraw(this.pixels());
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.strokes.push([]);
      extend(event);
    };
    canvas.onpointermove = (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) extend(event);
    };
  }

  clear(): void {
    this.strokes = [];
    this.paint();
  }

  private paint(): void {
    const context = this.canvas.getContext("2d") as CanvasRenderingContext2D;
    context.clearRect(0, 0, SIDE, SIDE);
    trace(context, this.strokes, SIDE / 14);
  }

  /** Draws the strokes again, centred and at the data set's size, and counts the ink in each block. */
  private pixels(): number[] {
    const points = this.strokes.flat();
    const extent = (axis: 0 | 1): [centre: number, size: number] => {
      const places = points.map((point) => point[axis]);
      const [low, high] = [Math.min(...places), Math.max(...places)];
      return [(low + high) / 2, Math.max(high - low, 1)];
    };
    const [[centreX, width], [centreY, height]] = [extent(0), extent(1)];
    const scaleY = (BITMAP - PEN) / Math.max(height, width / 2);
    const scaleX = Math.min(scaleY, (0.7 * BITMAP - PEN) / width);
    const fit = ([x, y]: Point): Point => [BITMAP / 2 + (x - centreX) * scaleX, BITMAP / 2 + (y - centreY) * scaleY];

    const context = new OffscreenCanvas(BITMAP, BITMAP).getContext("2d", {
      willReadFrequently: true,
    }) as OffscreenCanvasRenderingContext2D;
    trace(
      context,
      this.strokes.map((stroke) => stroke.map(fit)),
      PEN,
    );
    const { data } = context.getImageData(0, 0, BITMAP, BITMAP);
    const pixels = Array<number>(64).fill(0);
    for (let at = 0; at < BITMAP ** 2; at++) {
      const block = 8 * Math.floor(at / BITMAP / BLOCK) + Math.floor((at % BITMAP) / BLOCK);
      (pixels[block] as number) += (data[4 * at + 3] as number) / 255 / BLOCK ** 2;
    }
    return pixels;
  }
}
