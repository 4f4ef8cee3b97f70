//! Ops that write at positions held in another tensor. Like the other updates they consume the
//! tensor, and write in place if nothing else holds it.
//!
//! Among equal indices the last wins, and sums are added in a fixed order, so results never depend
//! on timing. A GPU gets there by sorting the indices.

use super::args::{ANY, ARITHMETIC, Domain, NUMBER, Operand};
use crate::{
    DType, Result, Tensor,
    autodiff::Backward,
    graph::{MERGE_WAYS, Op, Reducer},
    layout::Layout,
};

/// Up to this many positions, comparing each with all the others takes less than sorting them.
const FEW: usize = 1024;

/// A scatter's name, its dtypes, and how it combines a value with what is there.
#[derive(Clone, Copy)]
pub(super) struct Scatter(pub &'static str, pub Domain, pub Option<Reducer>);

impl Tensor {
    /// The inverse of `gather`. For axis 1, `out[i][index[i][j]] = value[i][j]`; `value` broadcasts to `index`.
    pub fn scatter(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_elements(Scatter("scatter", ANY, None), axis, index, value.into())
    }

    /// Like `scatter`, but adds each value to what is there.
    pub fn scatter_add(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_elements(Scatter("scatter_add", ARITHMETIC, Some(Reducer::Sum)), axis, index, value.into())
    }

    /// Like `scatter`, but keeps the greatest of the values and what is there.
    pub fn scatter_max(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_elements(Scatter("scatter_max", NUMBER, Some(Reducer::Max)), axis, index, value.into())
    }

    /// Like `scatter`, but keeps the least of the values and what is there.
    pub fn scatter_min(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_elements(Scatter("scatter_min", NUMBER, Some(Reducer::Min)), axis, index, value.into())
    }

    /// The inverse of `index_select`: replaces whole slices of `axis`. `value` broadcasts to the
    /// shape that `index_select` would give.
    pub fn index_put(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_slices(Scatter("index_put", ANY, None), axis, index, value.into())
    }

    /// Like `index_put`, but adds each slice to what is there.
    pub fn index_add(self, axis: isize, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_slices(Scatter("index_add", ARITHMETIC, Some(Reducer::Sum)), axis, index, value.into())
    }

    /// The inverse of `gather_nd`: the last axis of `index` holds coordinates on the first axes.
    pub fn scatter_nd(self, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_points(Scatter("scatter_nd", ANY, None), index, value.into())
    }

    /// Like `scatter_nd`, but adds each value to what is there.
    pub fn scatter_nd_add(self, index: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        self.scatter_points(Scatter("scatter_nd_add", ARITHMETIC, Some(Reducer::Sum)), index, value.into())
    }

    fn scatter_elements(
        self,
        scatter @ Scatter(op, ..): Scatter,
        axis: isize,
        index: &Tensor,
        value: Operand,
    ) -> Result<Tensor> {
        let along = self.gather_axis(op, axis, index)?;
        let mut others = Layout { shape: index.layout.shape.clone(), ..Layout::dense(self.shape()) };
        let stride = std::mem::take(&mut others.strides[along]);
        let positions =
            self.positions(op, along, index)?.mul(stride)?.add(self.device().iota(self.len())?.view(others))?;
        let value = self.alike(op, value)?.expand(op, "the value", index.shape())?;
        let rank = self.rank();
        self.scatter_over(scatter, 0..rank, &positions, &value)
    }

    fn scatter_slices(
        self,
        scatter @ Scatter(op, ..): Scatter,
        axis: isize,
        index: &Tensor,
        value: Operand,
    ) -> Result<Tensor> {
        let along = self.axis(op, axis)?;
        let shape = [&self.shape()[..along], index.shape(), &self.shape()[along + 1..]].concat();
        let (positions, value) =
            (self.positions(op, along, index)?, self.alike(op, value)?.expand(op, "the value", &shape)?);
        self.scatter_over(scatter, along..along + 1, &positions, &value)
    }

    fn scatter_points(self, scatter @ Scatter(op, ..): Scatter, index: &Tensor, value: Operand) -> Result<Tensor> {
        let (axes, positions) = self.points(op, index)?;
        let value =
            self.alike(op, value)?.expand(op, "the value", &[positions.shape(), &self.shape()[axes..]].concat())?;
        self.scatter_over(scatter, 0..axes, &positions, &value)
    }

    /// Writes the slices of `value` at checked `positions`, which count through `axes` as if they were one.
    /// Where values replace what is there, a position of -1 skips its slice.
    pub(super) fn scatter_over(
        self,
        Scatter(op, domain, combine): Scatter,
        axes: std::ops::Range<usize>,
        positions: &Tensor,
        value: &Tensor,
    ) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        crate::tensor::check_len(op, value.shape())?;
        if value.is_empty() {
            return Ok(self);
        }
        let [outer, size, inner] =
            [0..axes.start, axes.clone(), axes.end..self.rank()].map(|part| self.shape()[part].iter().product());
        let count = positions.len();
        let (stride, shape) = (inner as isize, [outer, count, inner]);
        let region = Box::new(Layout::from_axes(shape.into_iter().zip([size as isize * stride, 0, 1]), 0).coalesce());
        let working = if combine.is_some() { self.dtype().compute() } else { self.dtype() };
        let (mut positions, mut value) = (positions.flatten()?, value.to_dtype(working)?.reshaped(&shape)?);
        let given = (positions.clone(), value.clone());

        let mut primitive = Op::Scatter { region: region.clone(), stride, combine };
        let is_direct = self.device().backend().implements(&primitive, working);
        let target = self
            .to_dtype(if is_direct { working } else { self.dtype() })?
            .contiguous()?
            .reshaped(&[outer, size, inner])?;
        let original = target.clone();
        if !is_direct {
            (positions, value) = without_repeats(&target, &positions, &value, combine)?;
            primitive = Op::Update { region, stride };
        }
        let positions = positions.reshaped(&[count, 1])?.expand(op, "the index", &shape)?;
        let updated = target.updated(primitive, value.to_dtype(target.dtype())?, Some(positions))?;
        let updated = updated.with_gradient(&[&original, &given.1, &given.0], move |b| gradient(combine, b))?;
        updated.reshaped(self.shape())?.to_dtype(self.dtype())
    }
}

/// The gradient of a scatter along axis 1, for its target or its value. Its third input is the positions.
fn gradient(combine: Option<Reducer>, b: Backward) -> Result<Tensor> {
    let (target, value, positions) = (&b.inputs[0], &b.inputs[1], &b.inputs[2]);
    // A write skips negative positions, which then never win.
    let picked = |x: &Tensor| x.take(&[(1, positions.maximum(0)?)]);
    let put = |x: Tensor, value: &Tensor| x.scatter_over(Scatter("grad", ANY, None), 1..2, positions, value);
    match combine {
        Some(Reducer::Sum) if b.wanted == 0 => Ok(b.grad.clone()),
        Some(Reducer::Sum) => picked(b.grad),
        None if b.wanted == 0 => put(b.grad.clone(), &value.zeros_like()?),
        None => {
            let turn = target.device().iota(positions.len())?.reshaped(&[positions.len(), 1])?;
            let last = put(target.device().full(&[1, target.shape()[1], 1], -1, DType::I32)?, &turn)?;
            picked(&last)?.eq(turn)?.where_cond(picked(b.grad)?, 0)
        }
        Some(_) => {
            // Those that tie for the extreme share the gradient.
            let (result, dtype) = (b.output.widen()?, value.dtype());
            let (stays, wins) =
                (target.widen()?.eq(&result)?.to_dtype(dtype)?, value.eq(picked(&result)?)?.to_dtype(dtype)?);
            let share = b.grad.widen()?.div(stays.clone().index_add(1, positions, &wins)?)?;
            if b.wanted == 0 { share.mul(stays) } else { picked(&share)?.mul(wins) }
        }
    }
}

/// Turns a scatter along axis 1 into one with distinct positions: of each set of equal ones, the
/// last gets the final value and the others become -1, which an update skips.
fn without_repeats(
    target: &Tensor,
    positions: &Tensor,
    value: &Tensor,
    combine: Option<Reducer>,
) -> Result<(Tensor, Tensor)> {
    let (count, turn) = (positions.len(), positions.device().iota(positions.len())?);
    if count <= FEW && combine.is_none() {
        let [own, own_turn] = [positions, &turn]
            .map(|list| list.view(Layout::from_axes(list.layout.axes().chain([(count, 0)]), list.layout.offset)));
        let is_overwritten = own.eq(positions)?.logical_and(own_turn.lt(&turn)?)?.any(-1)?;
        return Ok((is_overwritten.where_cond(-1, positions)?, value.clone()));
    }
    let keys = sorted_with_turns(positions)?;
    let position_at = |turn: Tensor| keys.take(&[(0, turn)])?.right_shift(32)?.to_dtype(DType::I32);
    let sorted = || keys.right_shift(32)?.to_dtype(DType::I32);
    let mut value = value.take(&[(1, keys.to_dtype(DType::I32)?)])?;

    if let Some(reducer) = combine {
        let merge = |a: &Tensor, b: &Tensor| match reducer {
            Reducer::Sum => a.add(b),
            Reducer::Prod => a.mul(b),
            Reducer::Max => a.maximum(b),
            Reducer::Min => a.minimum(b),
        };
        // A running total within each set, over a stretch that grows fourfold with each pass.
        for stretch in powers(4, count) {
            let before = value.clone();
            for back in (1..4).map(|step| stretch.saturating_mul(step).min(count)) {
                let earlier = turn.sub(back)?.maximum(0)?;
                let is_same = turn.ge(back)?.logical_and(position_at(earlier.clone())?.eq(sorted()?)?)?;
                value = is_same
                    .reshaped(&[count, 1])?
                    .where_cond(merge(&before.take(&[(1, earlier)])?, &value)?, &value)?;
            }
        }
        value = merge(&target.take(&[(1, sorted()?)])?.widen()?, &value)?;
    }
    let is_last = turn.eq(count - 1)?.logical_or(position_at(turn.add(1)?.minimum(count - 1)?)?.ne(sorted()?)?)?;
    Ok((is_last.where_cond(sorted()?, -1)?, value))
}

/// Sorts a list of int32s, as unsigned. Each gives a uint64 of itself and, in the low half, its turn
/// in the list, so that equal ones stay in order.
pub(super) fn sorted_with_turns(list: &Tensor) -> Result<Tensor> {
    let (device, count) = (list.device(), list.len());
    let keys = list.to_dtype(DType::U64)?.left_shift(32)?.bitwise_or(device.iota(count)?.to_dtype(DType::U64)?)?;
    let merge =
        |keys, run| Tensor::primitive(device, Op::Merge { run }, [keys].into_iter().collect(), &[count], DType::U64);
    powers(MERGE_WAYS, count).try_fold(keys, merge)
}

/// The powers of `base` below `limit`.
fn powers(base: usize, limit: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1usize), move |power| power.checked_mul(base)).take_while(move |&power| power < limit)
}
