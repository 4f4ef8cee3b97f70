//! The key and value caches of a language model: in one piece for each sequence, or in shared pages.
//!
//! Like the other updates, these consume the cache and write in place if nothing else holds it.

use super::{args::ANY, scatter::Scatter};
use crate::{
    Attention, Result, Tensor,
    error::{ensure, error},
    graph::Op,
    layout::{Layout, Shape},
};

impl Tensor {
    /// `slice_update` with a start for each entry of `value`'s first axis, such as each sequence's
    /// length. They go to the `rows` of this tensor's first axis; by default one to each, in order.
    pub fn cache_update(self, axis: isize, starts: &Tensor, value: &Tensor, rows: Option<&Tensor>) -> Result<Tensor> {
        const OP: &str = "cache_update";
        let (along, own, given) = (self.axis(OP, axis)?, self.shape(), value.shape());
        self.ensure_alike(OP, value)?;
        ensure!(along > 0, Shape, OP, "the first axis is the batch; name the axis of the positions");
        let fits = |other: usize| match other {
            0 if rows.is_some() => true,
            _ if other == along => given[other] <= own[other],
            _ => given[other] == own[other],
        };
        let fits = own.len() == given.len() && (0..own.len()).all(fits);
        ensure!(fits, Shape, OP, "a value of {given:?} does not fit a cache of {own:?} along axis {axis}");
        // An integer for each entry, repeated over the value's first `axes`.
        let by_entry = |what: &str, list: Tensor, axes: usize| {
            let list = list.expand(OP, what, &given[..1])?;
            let axes = list.layout.axes().chain(given[1..axes].iter().map(|&size| (size, 0)));
            Ok::<_, crate::Error>(list.view(Layout::from_axes(axes, list.layout.offset)))
        };
        let starts = self.checked(OP, starts, own[along], own[along] - given[along])?;
        let Some(rows) = rows else {
            let starts = by_entry("the list of starts", starts, own.len())?;
            let region = Box::new(Layout::dense(own).slice(along, 0, given[along], 1).coalesce());
            let update = Op::Update { region, stride: Layout::dense(own).strides[along] };
            return if value.is_empty() {
                Ok(self)
            } else {
                self.contiguous()?.updated(update, value.clone(), Some(starts))
            };
        };
        // Entries may name one row twice, so this takes a scatter.
        let mut within = Layout { shape: Shape::from_slice(&given[..=along]), ..Layout::dense(&own[..=along]) };
        let row = std::mem::take(&mut within.strides[0]);
        let rows = by_entry("the list of rows", self.positions(OP, 0, rows)?, along + 1)?;
        let within = self.device().iota(row as usize)?.view(within);
        let positions = rows.mul(row)?.add(by_entry("the list of starts", starts, along + 1)?)?.add(within)?;
        self.scatter_over(Scatter(OP, ANY, None), 0..along + 1, &positions, value)
    }

    /// Writes tokens into this cache of `[pages, page_size, ...]`. Each goes to its slot, which is
    /// `page * page_size + position`, or nowhere if that is negative. `value` has the axes of
    /// `slots`, and then those of one token.
    pub fn paged_update(self, slots: &Tensor, value: &Tensor) -> Result<Tensor> {
        const OP: &str = "paged_update";
        let own = self.shape();
        let count = own.first_chunk().map_or(0, |[pages, size]| pages * size);
        ensure!(count > 0, Shape, OP, "a cache of {own:?} has no slots: it must be [pages, page_size, ...]");
        let value = self.alike(OP, value)?.expand(OP, "the value", &[slots.shape(), &own[2..]].concat())?;
        let positions = self.checked_unless_negative(OP, slots, count - 1)?;
        self.scatter_over(Scatter(OP, ANY, None), 0..2, &positions, &value)
    }

    /// `attention` of this `[batch, heads, queries, depth]` over caches of `[pages, page_size,
    /// key_heads, ...]`. `table` is `[batch, pages]`, and lists each sequence's pages in order. Entries
    /// past the options' `length` may hold anything. A GPU reads the pages where they lie.
    pub fn paged_attention(&self, key: &Tensor, value: &Tensor, table: &Tensor, options: Attention) -> Result<Tensor> {
        const OP: &str = "paged_attention";
        let shapes = [self, key, value, table].map(Tensor::shape);
        let ([batch, _, _, _], [pages, size, _, _], [_, _, _, _], [_, listed]) =
            (shapes[0], shapes[1], shapes[2], shapes[3])
        else {
            return Err(error!(
                Shape,
                OP, "the query, key, value and table must have 4, 4, 4 and 2 axes, not {shapes:?}"
            ));
        };
        let fits = shapes[3][0] == *batch && shapes[2][..2] == [*pages, *size];
        ensure!(
            fits,
            Shape,
            OP,
            "the table needs a row for each query's sequence, and the key and value the same pages: {shapes:?}"
        );
        let steps = || {
            let keys = listed.saturating_mul(*size);
            let mut table = table.clone();
            if let Some(length) = &options.length {
                let length = self.checked(OP, length, 0, keys)?.expand(OP, "the length", &[*batch])?.unsqueeze(1)?;
                table = self.device().iota(*listed)?.mul(*size)?.lt(length)?.where_cond(table, 0)?;
            }
            let table = self.checked(OP, &table, 0, pages.saturating_sub(1))?;
            ensure!(*pages > 0 || table.is_empty(), Index, OP, "the caches have no pages");
            let joined = |cache: &Tensor| {
                let picked = cache.take(&[(0, table.clone())])?;
                picked.reshaped(&[&[*batch, keys], &cache.shape()[2..]].concat())?.transpose(1, 2)
            };
            self.attention(&joined(key)?, &joined(value)?, options.clone())
        };
        steps().map_err(|error| error.within(OP))
    }
}
