// Gradients
// grad() makes a function of a function, to any order.
const f = (x) => x.mul(3).sin().mul(x.square().div(-4).exp()).sum();
const slope = grad(f);
const curvature = grad((x) => slope(x).sum());

const x = linspace(-5, 5, 400);
show(slope(x), "first derivative");
show(curvature(x), "second derivative");
