"""ONNX Runtime's WebGPU provider.

A run uploads its inputs and reads its output, so an op is timed as the slope between a short and a
long chain of it. That leaves out the ops whose result cannot be their next input.
"""

import os
from itertools import pairwise

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort
import onnxruntime_ep_webgpu as webgpu

from cases import Array, Case, measure, operands

TYPES = {"float32": "float", "float16": "float16", "int32": "int32"}

# One link of a chain, from {x} to {y}. The other operands are in1 and in2.
LINKS = {
    "matmul": "{y} = MatMul({x}, in1)",
    # The fused op takes its query as [batch, tokens, heads * depth]. On random data a free reshape will do.
    "attention": """{y}a = Reshape({x}, merged)
        {y}b = com.microsoft.MultiHeadAttention<num_heads = {shape[1]}>({y}a, in1, in2)
        {y} = Reshape({y}b, shape)""",
    "conv2d": "{y} = Conv<pads = [1, 1, 1, 1]>({x}, in1)",
    "add": "{y} = Add({x}, in1)",
    "gelu_chain": """{y}a = Mul({x}, factor)
        {y}b = Add({y}a, offset)
        {y}c = Gelu({y}b)
        {y} = Mul({y}c, {x})""",
    "exp": "{y} = Exp({x})",
    "sin": "{y} = Sin({x})",
    "softmax": "{y} = Softmax<axis = -1>({x})",
    "layer_norm": "{y} = LayerNormalization({x}, in1, in2)",
    "rms_norm": "{y} = SimplifiedLayerNormalization({x}, in1)",
    "transpose": "{y} = Transpose({x})",
    "index_select": "{y} = Gather({x}, in1)",
    "dependent_steps": """{y}a = MatMul({x}, in1)
        {y} = Add({y}a, in2)""",
    "host_per_eval": "{y} = Add({x}, in1)",
}


def chain(case: Case, length: int) -> onnx.ModelProto:
    types = [f"{TYPES[spec['dtype']]}{spec['shape']}" for spec in case["inputs"]]
    inputs = ", ".join(f"{type} in{index}" for index, type in enumerate(types))
    values = ["in0", *(f"link{index}" for index in range(length))]
    shape = case["inputs"][0]["shape"]
    links = "\n".join(LINKS[case["op"]].format(x=x, y=y, shape=shape) for x, y in pairwise(values))
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        chain ({inputs}) => ({types[0]} {values[-1]}) {{ {links} }}
    """)
    constants: dict[str, Array] = {
        "factor": np.array(1.5, np.float32),
        "offset": np.array(0.25, np.float32),
        "shape": np.array(shape),
        "merged": np.array([shape[0], *shape[2:3], -1]),
    }
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    return model


class Onnx:
    def __init__(self, lengths: tuple[int, int]) -> None:
        self.lengths = lengths
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        ort.set_default_logger_severity(4)
        ort.register_execution_provider_library("webgpu", webgpu.get_library_path())
        self.devices = [device for device in ort.get_ep_devices() if device.ep_name == webgpu.get_ep_name()][:1]

    def __call__(self, case: Case) -> float | None:
        if case["op"] not in LINKS or any(spec["dtype"] not in TYPES for spec in case["inputs"]):
            return None
        if not self.devices:
            raise RuntimeError("it finds no WebGPU adapter")
        short, long = self.lengths
        slope = (self.run(case, long) - self.run(case, short)) / (long - short)
        if slope <= 0:
            raise RuntimeError("the longer chain was no slower; pass longer --chains")
        return slope

    def run(self, case: Case, length: int) -> float:
        options = ort.SessionOptions()
        options.add_provider_for_devices(self.devices, {})
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        if case["op"] == "transpose":
            # The optimiser would cancel the transposes in pairs.
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = ort.InferenceSession(chain(case, length).SerializeToString(), options, enable_fallback=False)
        feed = {f"in{index}": operand for index, operand in enumerate(operands(case))}
        return measure(lambda: session.run(None, feed))
