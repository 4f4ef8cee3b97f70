// Narrow types
// Each dtype works on every GPU, and stays narrow in its memory.
const x = tensor([0.1, 0.7, Math.PI, 5.5, 300]);
const dtypes = ["float32", "bfloat16", "float8_e4m3fn", "float4_e2m1fn", "int4"];

const rows = dtypes.map((dtype) => x.toDtype(dtype).toDtype("float32"));
show(stack(rows), dtypes.join(", "));

// No GPU on the web has 64-bit arithmetic. Wefter does.
const big = tensor([3n], { dtype: "uint64" }).pow(40n);
console.log("3 to the 40th is", await big.array());
