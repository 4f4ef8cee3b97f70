// First steps
// All of "wefter" is in scope. show() displays a value.
const a = arange(0, 12).reshape([3, 4]);
show(a, "a");

// These calls only build a graph. When y is needed,
// they run fused as one kernel.
const y = a.matmul(a.t()).sub(100).relu();
show(y, "relu(a aᵀ − 100)");

show(y.div(100).softmax(-1), "softmax of each row");
