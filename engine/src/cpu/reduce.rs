//! Reductions. Partial results are combined level by level, which keeps a long float sum accurate.

use bytemuck::cast_slice_mut;

use super::{
    map::{BLOCK, TASK},
    number::{Number, by_number},
    parallel,
    source::{Scratch, Source},
};
use crate::{graph::Reducer, layout::Layout};

/// Independent partial results, which the compiler keeps in vector registers.
const LANES: usize = 32;
/// How many rows of memory a reduction down the columns adds up before it starts a new partial result.
const BAND: usize = 128;

pub(super) fn run(reducer: Reducer, source: Source<'_>, out: &mut [u8]) {
    fn typed<T: Number>(reducer: Reducer, source: Source<'_>, out: &mut [u8]) {
        let out = cast_slice_mut(out);
        match reducer {
            Reducer::Sum => Fold { identity: T::ZERO, combine: T::add }.all(source, out),
            Reducer::Prod => Fold { identity: T::ONE, combine: T::mul }.all(source, out),
            Reducer::Max => Fold { identity: T::LEAST, combine: T::max }.all(source, out),
            Reducer::Min => Fold { identity: T::GREATEST, combine: T::min }.all(source, out),
        }
    }
    by_number!(source.dtype, typed(reducer, source, out));
}

struct Fold<T, F> {
    identity: T,
    combine: F,
}

impl<T: Number, F: Fn(T, T) -> T + Sync> Fold<T, F> {
    fn all(&self, source: Source<'_>, out: &mut [T]) {
        let count = source.layout.len() / out.len();
        let groups = source.layout.split(&[out.len(), count]).expect("an input splits at its own axes");
        if groups[0].inner_stride() == 1 && groups[1].inner_stride() != 1 && out.len() >= LANES {
            // Neighbouring results come from neighbouring elements, so work on many at once.
            let swapped = Layout::from_axes(groups[1].axes().chain(groups[0].axes()), source.layout.offset);
            let results = out.len();
            let task = (results / 8).clamp(256, BLOCK);
            parallel::chunks(out, task, |first, out| {
                self.columns(Source { layout: &swapped, ..source }, first, results, out)
            });
        } else {
            parallel::chunks(out, TASK.div_ceil(count), |first, out| {
                let mut scratch = Scratch::default();
                (first..).zip(out).for_each(|(row, out)| *out = self.range(source, row * count, count, &mut scratch));
            });
        }
    }

    /// Combines `len` consecutive positions.
    fn range(&self, source: Source<'_>, start: usize, len: usize, scratch: &mut Scratch) -> T {
        if len <= BLOCK {
            return self.slice(source.block(start, len, scratch));
        }
        if len <= TASK {
            let blocks =
                (0..len).step_by(BLOCK).map(|at| self.slice(source.block(start + at, BLOCK.min(len - at), scratch)));
            return blocks.fold(self.identity, &self.combine);
        }
        let mut partials = vec![self.identity; len.div_ceil(TASK)];
        parallel::chunks(&mut partials, 1, |task, partial| {
            partial[0] = self.range(source, start + task * TASK, TASK.min(len - task * TASK), &mut Scratch::default());
        });
        self.slice(&partials)
    }

    fn slice(&self, values: &[T]) -> T {
        let (chunks, rest) = values.as_chunks::<LANES>();
        let rest = rest.iter().copied().fold(self.identity, &self.combine);
        if chunks.is_empty() {
            return rest;
        }
        let mut lanes = [self.identity; LANES];
        chunks.iter().for_each(|chunk| self.accumulate(&mut lanes, chunk));
        lanes.into_iter().fold(rest, &self.combine)
    }

    /// Combines down the columns from `first` of a source with `columns` to a row.
    fn columns(&self, source: Source<'_>, first: usize, columns: usize, out: &mut [T]) {
        let rows = source.layout.len() / columns;
        let band = BAND.max(rows.isqrt());
        let (mut scratch, mut partial) = (Scratch::default(), vec![self.identity; out.len()]);
        out.fill(self.identity);
        for top in (0..rows).step_by(band) {
            partial.fill(self.identity);
            for row in top..rows.min(top + band) {
                self.accumulate(&mut partial, source.block(row * columns + first, out.len(), &mut scratch));
            }
            self.accumulate(out, &partial);
        }
    }

    fn accumulate(&self, totals: &mut [T], values: &[T]) {
        totals.iter_mut().zip(values).for_each(|(total, &value)| *total = (self.combine)(*total, value));
    }
}
