import { expect, test } from "vitest";
import { type Device, draw, init, openDevice, stats, tensor, toImageData, zeros } from "wefter";

import { expectError, expectNoLeak } from "../support/target.js";

function pixelsOf(canvas: HTMLCanvasElement | OffscreenCanvas): number[] {
  const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  context?.drawImage(canvas, 0, 0);
  return [...(context?.getImageData(0, 0, canvas.width, canvas.height).data ?? [])];
}

/** Opaque pixels, but for the last, which is half-transparent red. */
function picture(width: number, height: number): ImageData {
  const image = new ImageData(width, height);
  image.data.forEach((_, index) => (image.data[index] = index % 4 === 3 ? 255 : (index * 7) % 256));
  image.data.set([255, 0, 0, 128], image.data.length - 4);
  return image;
}

test.each<[string, () => Promise<Device>]>([
  ["GPU", () => init()],
  ["CPU", () => openDevice({ device: "cpu" })],
])("the %s draws to a canvas at any width", async (_, open) => {
  const device = await open();
  for (const canvas of [document.createElement("canvas"), new OffscreenCanvas(1, 1)]) {
    for (const image of [picture(3, 2), picture(64, 3), picture(65, 2)]) {
      await draw(device.tensor(image), canvas);
      expect([canvas.width, canvas.height, pixelsOf(canvas)]).toEqual([image.width, image.height, [...image.data]]);
    }
  }
});

test("drawing on the GPU reads nothing back, copies nothing and leaks nothing", async () => {
  const [image, canvas] = [tensor(picture(5, 5)).eval(), document.createElement("canvas")];
  const { readbacks, copies } = stats();
  await expectNoLeak(() => draw(image, canvas));
  expect(stats()).toMatchObject({ readbacks, copies });
});

test("toImageData gives a real ImageData", async () => {
  expect(await toImageData(zeros([1, 1]))).toBeInstanceOf(ImageData);
});

test("what cannot be drawn is refused", async () => {
  const [taken, fresh] = [new OffscreenCanvas(1, 1), new OffscreenCanvas(1, 1)];
  taken.getContext("2d");
  await expectError(() => draw(zeros([1, 1]), taken), "Argument", "another kind of context than webgpu");
  await expectError(() => draw(zeros([1, 1]), null as never), "Argument", "draw: canvas must be a canvas, not null");
  await expectError(() => draw(zeros([1, 100_000]), fresh), "Limit", "100000 by 1 pixels");
});
