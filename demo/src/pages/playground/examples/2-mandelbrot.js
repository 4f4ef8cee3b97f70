// The Mandelbrot set
// Complex numbers are a dtype like any other.
const re = linspace(-2.2, 0.8, 480);
const im = linspace(-1.1, 1.1, 352).unsqueeze(1);
const c = re.complex(im).eval();

let z = c;
let steps = zeros(c.shape);
for (let round = 0; round < 40; round++) {
  const isInside = z.abs().lt(4);
  z = isInside.whereCond(z.mul(z).add(c), z);
  steps = steps.add(isInside.toDtype("float32"));
  device.eval(z, steps);
}
show(steps.lt(40).whereCond(steps.sqrt(), 1), "time to escape");
