/**
 * Brings bytes into a tensor, from the host or from a page's own buffer.
 *
 * @internal
 */

import type { Device } from "./device.js";
import { dtypeHandle } from "./dtype.js";
import * as encode from "./encode.js";
import { WefterError, classOf, refuse, within } from "./error.js";
import * as wasm from "./generated/wefter_web.js";
import { Tensor } from "./tensor.js";
import { isText } from "./text.js";

/** Data passes through the module's memory, which never shrinks, in pieces of this many bytes. */
export const PIECE = 1 << 20;

const COPY_SRC = 0x4;

const sizes = encode.list(encode.size);

/** Sets aside a tensor's memory. The caller has to finish or free the upload. */
export function begin(call: string, device: Device, shape: readonly number[], dtype: string): wasm.Upload {
  sizes(shape, `${call}: shape`, []);
  return within(call, () => new wasm.Upload(device.handle, shape, dtypeHandle(dtype, `${call}: dtype`)));
}

/** A view of the bytes of `value`, if it is a buffer or a view of one. */
export function bytesOf(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return classOf(value).endsWith("ArrayBuffer") ? new Uint8Array(value as ArrayBuffer) : undefined;
}

export function fromBytes(
  call: string,
  device: Device,
  data: unknown,
  shape: readonly number[],
  dtype: string,
): Tensor {
  const bytes = bytesOf(data) ?? refuse(`${call}: bytes`, "an ArrayBuffer or a view of one", data);
  if (isText(dtype)) {
    sizes(shape, `${call}: shape`, []);
    return new Tensor(within(call, () => wasm.uploadText(device.handle, bytes, shape, dtypeHandle(dtype, call))));
  }
  const upload = begin(call, device, shape, dtype);
  if (upload.byteLength !== bytes.length) {
    refuseLength(call, upload, `${dtype} [${shape.join(", ")}]`, `the data has ${bytes.length}`);
  }
  for (let start = 0; start < bytes.length; start += PIECE) upload.write(bytes.subarray(start, start + PIECE));
  return new Tensor(upload.finish());
}

export function fromGpuBuffer(
  device: Device,
  source: GPUBuffer,
  shape: readonly number[],
  dtype: string,
  offset: number,
): Tensor {
  const call = "fromGpuBuffer";
  const gpu = device.gpuDevice ?? refuse(`${call}: the device`, "a GPU", device.kind);
  if ((source as Partial<GPUBuffer> | null)?.mapState !== "unmapped" || !(source.usage & COPY_SRC)) {
    refuse(`${call}: buffer`, "an unmapped GPUBuffer with the usage COPY_SRC", source);
  }
  if (!Number.isSafeInteger(offset) || offset < 0 || offset % 4) refuse(`${call}: offset`, "a multiple of 4", offset);
  const upload = begin(call, device, shape, dtype);
  // WebGPU copies whole words.
  const length = Math.ceil(upload.byteLength / 4) * 4;
  if (offset + length > source.size) {
    const found = `the buffer has ${Math.max(0, source.size - offset)} from byte ${offset}, and copies are of 4-byte words`;
    refuseLength(call, upload, `${dtype} [${shape.join(", ")}]`, found);
  }
  const copy = (target: GPUBuffer): void => {
    const encoder = gpu.createCommandEncoder();
    encoder.copyBufferToBuffer(source, offset, target, 0, length);
    gpu.queue.submit([encoder.finish()]);
  };
  return new Tensor(upload.finishOnGpu(copy));
}

/** Frees `upload`, of the tensor `what`, whose data has another length. */
export function refuseLength(call: string, upload: wasm.Upload, what: string, found: string): never {
  const needed = upload.byteLength;
  upload.free();
  throw new WefterError("Shape", `${call}: ${what} takes ${needed} bytes, but ${found}`);
}
