// Attention
// Sinusoidal positions attend to those before them.
const positions = arange(0, 64).unsqueeze(1);
const angles = positions.mul(arange(0, 32).mul(-0.15).exp());
const x = concat([angles.sin(), angles.cos()], 1);
show(x, "position encodings");

const isFuture = ones([64, 64], "bool").triu(1);
const scores = x.matmul(x.t()).div(3).maskedFill(isFuture, -Infinity);
show(scores.softmax(-1).sqrt(), "attention weights (square root)");
