//! Mixtures of experts. Tokens are sorted by expert on the device, so nothing is read back and no
//! shape depends on the routing.

use super::{
    args::{FLOAT, NUMBER},
    scatter::sorted_with_turns,
};
use crate::{
    DType, Result, Tensor,
    error::{ensure, error},
    graph::{MatmulShape, Op},
    layout::Layout,
    tensor::check_shape,
};

impl Tensor {
    /// Multiplies groups of this tensor's `[rows, k]`, each by its own of the `[groups, k, n]` `weights`,
    /// and adds its row of a `[groups, n]` bias. `sizes` has the number of rows in each group, in
    /// order. Rows that are left over give zeros.
    pub fn grouped_matmul(&self, weights: &Tensor, sizes: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        const OP: &str = "grouped_matmul";
        let shapes = [self, weights, sizes].map(Tensor::shape);
        let MatmulShape { batch: groups, m, n, k } = match shapes {
            [&[m, k], &[batch, inner, n], &[groups]] if k == inner && batch == groups => MatmulShape { batch, m, n, k },
            _ => Err(error!(
                Shape,
                OP, "the rows, weights and sizes must be [rows, k], [groups, k, n] and [groups], not {shapes:?}"
            ))?,
        };
        check_shape(OP, &[m, n])?;
        self.compound_with(OP, NUMBER, weights.into(), |x, weights| {
            let (device, sizes) = (x.device(), x.checked(OP, sizes, 0, m)?);
            let bias = bias.map(|bias| self.widened(OP, bias)?.expand(OP, "the bias", &[groups, n])).transpose()?;
            if groups == 0 {
                return device.zeros(&[m, n], x.dtype());
            }
            let mut product = match k {
                0 => device.zeros(&[m, n], x.dtype())?,
                _ => grouped_product(x, weights, &sizes)?,
            };
            let row = device.iota(m)?.unsqueeze(1)?;
            if let Some(bias) = bias {
                let group = starts(&sizes)?.slice(0, 1..)?.le(&row)?.sum(1)?;
                product = product.add(bias.take(&[(0, group)])?)?;
            }
            row.lt(x.checked(OP, &sizes.to_dtype(DType::I64)?.sum(0)?, 0, m)?)?.where_cond(product, 0)
        })
    }

    /// Copies each of this tensor's `[tokens, ...]` for each of its `[tokens, choices]` `experts`, which
    /// are below `count`. An expert takes its first `capacity` tokens, or all of them.
    ///
    /// Gives the copies sorted by expert, with zeros after them in place of those dropped; how many
    /// each expert has, for `grouped_matmul`; and each choice's row or -1, for `moe_combine`.
    pub fn moe_dispatch(
        &self,
        experts: &Tensor,
        count: usize,
        capacity: Option<usize>,
    ) -> Result<(Tensor, Tensor, Tensor)> {
        const OP: &str = "moe_dispatch";
        self.ensure_dtype(OP, FLOAT)?;
        let (device, own, given) = (self.device(), self.shape(), experts.shape());
        let fits = given.len() == 2 && own.first() == Some(&given[0]);
        ensure!(fits, Shape, OP, "the experts {given:?} must be [tokens, choices], for the tokens of {own:?}");
        ensure!(count > 0, Argument, OP, "there must be at least one expert");
        let steps = || {
            let (chosen, len) = (self.checked(OP, experts, 0, count - 1)?.flatten()?, experts.len());
            let wanted = device.iota(count)?.unsqueeze(1)?.eq(&chosen)?.sum(1)?;
            let (keys, place) = (sorted_with_turns(&chosen)?, device.iota(len)?);
            let turn = keys.to_dtype(DType::I32)?;
            let token = turn.div(given[1])?;
            let Some(capacity) = capacity.filter(|&capacity| capacity < len) else {
                return Ok((self.take(&[(0, token)])?, wanted, placed(&place, &turn)?.reshaped(given)?));
            };
            let (sizes, expert) = (wanted.minimum(capacity)?, keys.right_shift(32)?.to_dtype(DType::I32)?);
            let start = |sizes: &Tensor| starts(sizes)?.take(&[(0, expert.clone())]);
            let rank = place.sub(start(&wanted)?)?;
            let row = rank.lt(capacity)?.where_cond(rank.add(start(&sizes)?)?, -1)?;
            let is_kept = place.lt(sizes.sum(0)?)?.reshaped(&[&[len][..], &vec![1; own.len() - 1]].concat())?;
            let rows =
                is_kept.where_cond(self.take(&[(0, placed(&token, &row)?)])?.widen()?, 0)?.to_dtype(self.dtype())?;
            Ok((rows, sizes, placed(&row, &turn)?.reshaped(given)?))
        };
        steps().map_err(|error: crate::Error| error.within(OP))
    }

    /// For each token, the sum of its `rows` of this `[rows, width]` times their `weights`. Both are
    /// `[tokens, choices]`, and a negative row adds nothing.
    pub fn moe_combine(&self, rows: &Tensor, weights: &Tensor) -> Result<Tensor> {
        const OP: &str = "moe_combine";
        let (own, given) = (self.shape(), rows.shape());
        ensure!(
            own.len() == 2 && given.len() == 2,
            Shape,
            OP,
            "{own:?} must be [rows, width], and the rows {given:?} [tokens, choices]"
        );
        ensure!(own[0] > 0 || rows.is_empty(), Index, OP, "there are no rows to combine");
        self.float_op(OP, |_| {
            let weights = self.widened(OP, weights)?.expand(OP, "the list of weights", given)?.unsqueeze(2)?;
            let rows = self.checked_unless_negative(OP, rows, own[0].saturating_sub(1))?;
            let terms = self.take(&[(0, rows.maximum(0)?)])?.widen()?.mul(weights)?;
            rows.lt(0)?.unsqueeze(2)?.where_cond(0, terms)?.sum(1)
        })
    }
}

/// [`Op::GroupedMatmul`]. Its gradient takes that of the rows left over to be zero.
fn grouped_product(x: &Tensor, weights: &Tensor, sizes: &Tensor) -> Result<Tensor> {
    let shape = MatmulShape { batch: sizes.len(), m: x.shape()[0], n: weights.shape()[2], k: x.shape()[1] };
    let inputs = [x, weights, sizes];
    Tensor::primitive(
        x.device(),
        Op::GroupedMatmul(shape),
        inputs.into_iter().cloned().collect(),
        &[shape.m, shape.n],
        x.dtype(),
    )?
    .with_gradient(&inputs, |b| match b.wanted {
        0 => b.grad.grouped_matmul(&b.inputs[1].t()?, &b.inputs[2], None),
        _ => products_by_group(&b.inputs[0], b.grad, &b.inputs[2]),
    })
}

/// `a.t() @ b` over the rows of each group. The groups are cut into tiles of their mean size, which
/// are at most twice as many, so the products are one batch whatever the sizes are.
fn products_by_group(a: &Tensor, b: &Tensor, sizes: &Tensor) -> Result<Tensor> {
    let (device, rows, groups) = (a.device(), a.shape()[0], sizes.len());
    let height = rows.div_ceil(groups);
    let firsts = starts(&sizes.add(height - 1)?.div(height)?)?;
    let tile = device.iota(2 * groups)?.unsqueeze(1)?;
    let group = firsts.slice(0, 1..)?.le(&tile)?.sum(1)?;
    let of_group = |list: &Tensor| list.take(&[(0, group.clone())])?.unsqueeze(1);
    let rank = tile.sub(of_group(&firsts)?)?.mul(height)?.add(device.iota(height)?)?;
    let (row, exists) = (rank.add(of_group(&starts(sizes)?)?)?.clamp(0, rows - 1)?, rank.lt(of_group(sizes)?)?);
    let tiled = |x: &Tensor| exists.unsqueeze(2)?.where_cond(x.take(&[(0, row.clone())])?, 0);
    let products = tiled(a)?.t()?.matmul(&tiled(b)?)?;
    device.zeros(&[groups, a.shape()[1], b.shape()[1]], a.dtype())?.index_add(0, &group, products)
}

/// The sum of the sizes before each.
fn starts(sizes: &Tensor) -> Result<Tensor> {
    let group = sizes.device().iota(sizes.len())?;
    group.lt(group.unsqueeze(1)?)?.where_cond(sizes, 0)?.sum(1)
}

/// A list of zeros, with each of `values` at its own of the distinct `places`, unless that is -1.
fn placed(values: &Tensor, places: &Tensor) -> Result<Tensor> {
    let update = Op::Update { region: Box::new(Layout::constant(values.shape()).coalesce()), stride: 1 };
    values.zeros_like()?.contiguous()?.updated(update, values.clone(), Some(places.clone()))
}
