import type { Tensor } from "wefter";

/** How far each cell lies below its four neighbours. */
function laplacian(x: Tensor): Tensor {
  const across = x.roll([1], [-1]).add(x.roll([-1], [-1]));
  const along = x.roll([1], [-2]).add(x.roll([-1], [-2]));
  return across.add(along).sub(x.mul(4));
}

/** A moment in the life of two chemicals, u and v. */
export function react(state: Tensor, rates: Rates): Tensor {
  const [u, v] = [state.select(0, 0), state.select(0, 1)];
  const spread = laplacian(state).mul(rates.spread);
  const eaten = u.mul(v).mul(v).mul(rates.sign);
  const renewed = rates.feed.sub(state.mul(rates.decay));
  return state.add(spread).add(eaten).add(renewed);
}

/** Each has one value for u and one for v. */
export type Rates = Record<"spread" | "sign" | "feed" | "decay", Tensor>;
