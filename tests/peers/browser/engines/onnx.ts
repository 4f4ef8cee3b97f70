import { onnx } from "onnx-proto";
import * as ort from "onnxruntime-web/webgpu";

import { type Engine, type Name, SMALL_OPS } from "../workloads.js";

/** An op and its inputs. A number stands for the result of the step at that position. */
type Step = [op: string, ...inputs: (string | number)[]];

const INPUTS = ["x", "a", "b"];

const GRAPHS: Record<Name, Step[]> = {
  add: [["Add", "x", "a"]],
  "small ops": Array.from({ length: SMALL_OPS }, (_, step) => ["Add", step ? step - 1 : "x", "a"]),
  matmul: [["MatMul", "x", "a"]],
  softmax: [["Softmax", "x"]],
  "fused chain": [
    ["Mul", "x", "a"],
    ["Add", 0, "b"],
    ["Tanh", 1],
    ["Mul", 2, "x"],
  ],
};

function model(steps: Step[], side: number): Uint8Array {
  const type = {
    tensorType: { elemType: onnx.TensorProto.DataType.FLOAT, shape: { dim: [{ dimValue: side }, { dimValue: side }] } },
  };
  const graph = {
    node: steps.map(([opType, ...inputs], step) => ({ opType, input: inputs.map(String), output: [String(step)] })),
    input: INPUTS.map((name) => ({ name, type })),
    output: [{ name: String(steps.length - 1), type }],
  };
  return onnx.ModelProto.encode({ irVersion: 8, opsetImport: [{ version: 17 }], graph }).finish();
}

export function open(): Promise<Engine> {
  return Promise.resolve(async ({ name, side, inputs }) => {
    const session = await ort.InferenceSession.create(model(GRAPHS[name], side), { executionProviders: ["webgpu"] });
    const device = (await ort.env.webgpu.device) as GPUDevice;
    const upload = (data: Float32Array<ArrayBuffer>): ort.Tensor => {
      const STORAGE_AND_COPIES = 0x80 | 0x4 | 0x8;
      const buffer = device.createBuffer({ size: data.byteLength, usage: STORAGE_AND_COPIES });
      device.queue.writeBuffer(buffer, 0, data);
      return ort.Tensor.fromGpuBuffer(buffer, { dataType: "float32", dims: [side, side] });
    };
    const feeds = Object.fromEntries(inputs.map((data, position) => [INPUTS[position] as string, upload(data)]));
    return async () => Object.values(await session.run(feeds))[0]?.data as Float32Array;
  });
}
