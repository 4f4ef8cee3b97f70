//! Reductions and scans with a user's associative function, which may carry several accumulators.

use super::{
    Scan,
    body::{Binary, Body, Function},
    each,
};
use crate::{
    DType, Result, Span, Tensor,
    error::{ensure, error},
    graph::Func,
    layout::Shape,
};

pub(super) struct Combiner<'a> {
    op: &'static str,
    body: Body<'a>,
    initial: Option<Vec<Tensor>>,
}

impl<'a> Combiner<'a> {
    /// `function` takes two sets of tensors like `terms`, one after the other, and gives one.
    pub fn new(
        op: &'static str,
        terms: &[Tensor],
        initial: Option<Vec<Tensor>>,
        function: &'a Function<'a>,
    ) -> Result<Self> {
        let body = Body::new(op, &[terms, terms].concat(), function)?;
        let dtypes = |tensors: &[Tensor]| tensors.iter().map(|x| x.dtype().name()).collect::<Vec<_>>().join(", ");
        for (what, tensors) in
            [("combiner gives", &body.results), ("initial value is", initial.as_ref().unwrap_or(&body.results))]
        {
            let (found, needed) = (dtypes(tensors), dtypes(terms));
            ensure!(found == needed, DType, op, "the terms are ({needed}), but the {what} ({found})");
            tensors.iter().try_for_each(|tensor| terms[0].device().ensure_owns(op, tensor))?;
        }
        Ok(Self { op, body, initial })
    }

    /// Says that a gradient is being taken through the terms, if those given were only stand-ins.
    pub fn watched(mut self, is_watched: bool) -> Self {
        self.body.is_watched |= is_watched;
        self
    }

    /// What each accumulator is combined by, if they all have a built-in reduction.
    pub fn primitives(&self) -> Result<Option<Vec<Func>>> {
        let results = &self.body.results;
        let primitive = |(own, (func, [a, b])): (usize, Binary)| {
            let has_reduction = match func {
                Func::And | Func::Or => results[own].dtype() == DType::Bool,
                _ => matches!(func, Func::Add | Func::Mul | Func::Max | Func::Min),
            };
            (has_reduction && [a.min(b), a.max(b)] == [own, own + results.len()]).then_some(func)
        };
        Ok(self.body.binaries(false)?.and_then(|binaries| binaries.into_iter().enumerate().map(primitive).collect()))
    }

    fn combine(&self, earlier: &[Tensor], later: &[Tensor]) -> Result<Vec<Tensor>> {
        self.body.call(&[earlier, later].concat())
    }

    fn initial(&self, shape: &[usize]) -> Result<Option<Vec<Tensor>>> {
        let expand = |initial| each(initial, &|x| x.expand(self.op, "the initial value", shape));
        self.initial.as_deref().map(expand).transpose()
    }

    pub fn after_initial(&self, totals: Vec<Tensor>) -> Result<Vec<Tensor>> {
        match self.initial(totals[0].shape())? {
            Some(initial) => self.combine(&initial, &totals),
            None => Ok(totals),
        }
    }

    /// Reduces all but the first `kept` axes.
    pub fn reduce(&self, terms: &[Tensor], kept: usize) -> Result<Vec<Tensor>> {
        let (shape, reduced) = terms[0].shape().split_at(kept);
        if reduced.contains(&0) {
            let refusal = || error!(Shape, self.op, "there are no elements to combine; give an initial value");
            return self.initial(shape)?.ok_or_else(refusal);
        }
        let Some(funcs) = self.primitives()? else {
            let matrix = [shape.iter().product(), reduced.iter().product()];
            let totals = self.by_pairs(each(terms, &|term| term.reshaped(&matrix))?)?;
            return self.after_initial(each(&totals, &|total| total.reshaped(shape))?);
        };
        let axes = &(-(reduced.len() as isize)..0).collect::<Vec<_>>()[..];
        let total = |(term, func): (&Tensor, Func)| match func {
            Func::Add => term.sum(axes),
            Func::Mul => term.prod(axes),
            Func::Max | Func::Or => term.max(axes),
            _ => term.min(axes),
        };
        self.after_initial(terms.iter().zip(funcs).map(total).collect::<Result<_>>()?)
    }

    /// Reduces each row by a tree of neighbouring pairs.
    fn by_pairs(&self, terms: Vec<Tensor>) -> Result<Vec<Tensor>> {
        let count = terms[0].shape()[1];
        if count == 1 {
            return Ok(terms);
        }
        let total = self.by_pairs(self.pairs(&terms, 1)?)?;
        if count.is_multiple_of(2) { Ok(total) } else { self.combine(&total, &every(&terms, 1, count - 1, 1, 1)?) }
    }

    /// Combines positions 0 and 1 of `axis`, 2 and 3, and so on.
    fn pairs(&self, terms: &[Tensor], axis: usize) -> Result<Vec<Tensor>> {
        let half = terms[0].shape()[axis] / 2;
        self.combine(&every(terms, axis, 0, half, 2)?, &every(terms, axis, 1, half, 2)?)
    }

    pub fn scan(&self, terms: &[Tensor], axis: isize, Scan { exclusive, reverse }: Scan) -> Result<Vec<Tensor>> {
        let (along, mut others) = (terms[0].axis(self.op, axis)?, Shape::from_slice(terms[0].shape()));
        let len = others.remove(along);
        let turn = |x: &Tensor| if reverse { x.flip(&[axis]) } else { Ok(x.clone()) };
        let mut terms = each(terms, &turn)?;
        if let Some(initial) = self.initial(&others)? {
            for (term, first) in terms.iter_mut().zip(initial) {
                *term = Tensor::concat(&[&first.unsqueeze(along as isize)?, term], axis)?;
            }
        }
        let has_initial = self.initial.is_some();
        ensure!(has_initial || !exclusive, Argument, self.op, "an exclusive scan needs an initial value");
        each(&every(&self.prefixes(terms, along)?, along, usize::from(has_initial && !exclusive), len, 1)?, &turn)
    }

    /// The scan of the pairs gives the odd positions, and each even one follows from the one before
    /// it. That is two combinations for each element in all.
    fn prefixes(&self, terms: Vec<Tensor>, axis: usize) -> Result<Vec<Tensor>> {
        let len = terms[0].shape()[axis];
        if len < 2 {
            return Ok(terms);
        }
        let (odd, rest) = (self.prefixes(self.pairs(&terms, axis)?, axis)?, (len - 1) / 2);
        let even = self.combine(&every(&odd, axis, 0, rest, 1)?, &every(&terms, axis, 2, rest, 2)?)?;
        let from = |start: usize| {
            let mut spans = vec![Span::from(..); axis];
            spans.push(Span::from(start..).step(2));
            spans
        };
        let parts = terms.into_iter().zip(odd).zip(even);
        parts.map(|((term, odd), even)| term.assign(&from(1), odd)?.assign(&from(2), even)).collect()
    }
}

/// `len` positions of `axis`, from `start` and `step` apart.
fn every(tensors: &[Tensor], axis: usize, start: usize, len: usize, step: isize) -> Result<Vec<Tensor>> {
    each(tensors, &|x| Ok(x.view(x.layout.slice(axis, start, len, step))))
}
