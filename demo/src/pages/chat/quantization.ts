/** The forms that a model's matrices can be kept in. */

import type { Tensor } from "wefter";

/** Each gives a view that decodes as it is read. Only the codes and their scales take memory. */
export const QUANTIZATIONS = {
  original: (matrix: Tensor): Tensor => matrix.eval(),
  int8: (matrix: Tensor): Tensor => symmetric(matrix, "int8", 32),
  float8: (matrix: Tensor): Tensor => symmetric(matrix, "float8_e4m3fn", 0),
  // With so few codes none can be spared on an unused sign, so each block has a zero point.
  int4: (matrix: Tensor): Tensor => {
    const [codes, scale, zeroPoint] = matrix.quantizeDynamicAffine("int4", { block: 32, scaleDtype: "bfloat16" });
    matrix.device.eval(codes, scale, zeroPoint);
    return codes.dequantize(scale, { block: 32, zeroPoint });
  },
};
export type Quantization = keyof typeof QUANTIZATIONS;

/** A `block` of 0 is a whole row. */
function symmetric(matrix: Tensor, dtype: "int8" | "float8_e4m3fn", block: number): Tensor {
  const [codes, scale] = matrix.quantizeDynamic(dtype, { block, scaleDtype: "bfloat16" });
  matrix.device.eval(codes, scale);
  return codes.dequantize(scale, { block });
}
