//! The benchmark cases of `generic`, each beside the built-in ops that it equals.

use crate::{
    DType::F32,
    Result, Scan, Tensor,
    cases::{Bench, Fill, Input, Tolerance, Work},
    generic, generic_reduce, reduce, scan,
};

type Program = fn(&[Tensor]) -> Result<Tensor>;

pub(super) fn benches(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let (side, short) = (size(8192, 1024), size(4096, 256));
    let positive = |shape: &[usize]| Input { fill: Fill::Positive, ..Input::new(F32, shape) };
    let (square, row, matrix) = (positive(&[side, side]), positive(&[side]), Input::new(F32, &[short, short]));
    let over_square =
        |op, passes, program: Program| Bench::new(op, &[square.clone(), row.clone()], square.passes(passes), program);
    let product = |op, program: Program| {
        Bench::new(op, &vec![matrix.clone(); 2], Work::Flops(2 * (short as u64).pow(3)), program).sampled(0, 1)
    };
    vec![
        over_square("generic_map", 2.0, |x| generic("[i, j], [j] -> [i, j]", &x.to_vec(), |x| x[0].mul(&x[1])?.add(1))),
        over_square("generic_map_builtin", 2.0, |x| x[0].mul(&x[1])?.add(1)),
        over_square("generic_reduce", 1.0, |x| {
            generic_reduce("[i, j], [j] -> [i]", &x.to_vec(), |x| x[0].sub(&x[1])?.square(), None, |a, b| a.add(b))
        }),
        over_square("generic_reduce_builtin", 1.0, |x| x[0].sub(&x[1])?.square()?.sum(1)),
        product("generic_product", |x| {
            generic_reduce("[i, k], [k, j] -> [i, j]", &x.to_vec(), |x| x[0].mul(&x[1]), None, |a, b| a.add(b))
        }),
        product("generic_product_builtin", |x| x[0].matmul(&x[1])),
        // No built-in reduction is this one, although it gives the greatest element.
        over_square("reduce_by_pairs", 1.0, |x| reduce(&x[0], 1, None, |a, b| a.gt(b)?.where_cond(a, b)))
            .within(Tolerance::Exact),
        over_square("scan", 2.0, |x| scan(&x[0], 1, Scan::default(), None, |a, b| a.maximum(b)))
            .within(Tolerance::Exact),
    ]
}
