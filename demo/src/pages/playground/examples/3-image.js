// An image and its edges
// [height, width, 3] is shown as a picture.
const x = linspace(-3, 3, 384);
const y = linspace(-2, 2, 256).unsqueeze(1);
const ripple = (cx) => x.sub(cx).square().add(y.square()).sqrt().mul(9).sin();
const phase = ripple(-1).add(ripple(1)).unsqueeze(2);
const image = phase
  .add(tensor([0, 1, 2.2]))
  .cos()
  .mul(0.45)
  .add(0.5);
show(image, "two ripples");

const sobel = tensor([
  [-1, 0, 1],
  [-2, 0, 2],
  [-1, 0, 1],
]);
const filters = stack([sobel, sobel.t()]).unsqueeze(1);
const grey = image.mean(2).reshape([1, 1, 256, 384]);
show(grey.conv2d(filters).l2Norm([0, 1]), "edges");
