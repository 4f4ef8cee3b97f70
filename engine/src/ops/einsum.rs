//! Einstein summation, as matrix products of views, taken two operands at a time.

use super::{
    accumulator::Accumulator,
    args::ARITHMETIC,
    labelled::{Labelled, Set, among, parse, set_of},
};
use crate::{Result, Tensor, error::ensure, graph::Func};

/// With up to this many operands left, every order is tried: five have 180.
const SEARCHED: usize = 5;

/// Finding an order takes cubic time.
const MAX_OPERANDS: usize = 256;

/// The size along each label.
type Sizes = [usize; Set::BITS as usize];

impl Tensor {
    /// NumPy's `einsum`: multiplies the operands, whose axes the equation names, and sums over the letters
    /// that the result lacks, as in `"bij,bjk->bik"`.
    ///
    /// A letter that an operand repeats takes its diagonal, `...` stands for any other axes, and sizes of 1
    /// broadcast. Without `->`, the result has the letters that occur once, in the order of their codes.
    pub fn einsum(equation: &str, operands: &[&Tensor]) -> Result<Tensor> {
        Tensor::contract(equation, operands, Accumulator::default()).map_err(|error| error.within("einsum"))
    }

    /// `einsum` of operands whose dtypes may differ, added onto an initial value.
    pub fn contract(equation: &str, operands: &[&Tensor], accumulator: Accumulator) -> Result<Tensor> {
        const OP: &str = "contract";
        let count = operands.len();
        ensure!(count <= MAX_OPERANDS, Limit, OP, "{count} operands are too many; the limit is {MAX_OPERANDS}");
        let steps = || {
            let (mut terms, output) = parse(OP, equation, operands)?;
            let mut sizes: Sizes = [1; _];
            for term in &mut terms {
                let shape = term.tensor.shape();
                for (&label, &size) in term.labels.iter().zip(shape) {
                    let known = &mut sizes[usize::from(label)];
                    let other = if size == 1 || *known == 1 || *known == size { term.size(label) } else { *known };
                    ensure!(size == other, Shape, OP, "{equation:?} pairs the size {size} in {shape:?} with {other}");
                    *known = if size == 1 { *known } else { size };
                }
                *term = term.in_memory_order();
            }
            let dtype = accumulator.convert(OP, ARITHMETIC, &mut terms)?;

            let sets = |terms: &[Labelled]| terms.iter().map(Labelled::set).collect::<Vec<_>>();
            let [shared, _] = repeats(&sets(&terms), set_of(&output));
            terms.iter_mut().try_for_each(|term| sum_to(term, shared))?;
            while terms.len() > 1 {
                let Step { pair: [first, second], kept, .. } = best_step(&sets(&terms), set_of(&output), &sizes);
                let right = terms.remove(second);
                terms[first] = product(&terms[first], &right, kept, &output)?;
            }
            // A sum of nothing is 0, even where it was taken early and then met an infinity.
            if sizes.contains(&0) && !terms[0].tensor.is_empty() {
                terms[0].tensor = terms[0].tensor.zeros_like()?;
            }
            accumulator.finish(OP, Func::Add, &terms[0], dtype, &output)
        };
        steps().map_err(|error| error.within(OP))
    }
}

/// Sums over the labels that are not `kept`.
fn sum_to(term: &mut Labelled, kept: Set) -> Result<()> {
    let summed = (0..).zip(&term.labels).filter(|(_, label)| kept >> *label & 1 == 0);
    let axes: Vec<isize> = summed.map(|(axis, _)| axis).collect();
    if !axes.is_empty() {
        *term = Labelled { tensor: term.tensor.widen()?.sum(&axes[..])?, labels: among(&term.labels, kept) };
    }
    Ok(())
}

/// Multiplies two operands, and sums over the labels that are not `kept`, which both have.
fn product(a: &Labelled, b: &Labelled, kept: Set, output: &[u8]) -> Result<Labelled> {
    if a.set() & !kept == 0 {
        let others = [among(&a.labels, !set_of(output)), among(&b.labels, !set_of(output) & !a.set())];
        let labels = [among(output, kept), others.concat()].concat();
        return Ok(Labelled { tensor: a.along(&labels).widen()?.mul(b.along(&labels).widen()?)?, labels });
    }
    // The operand with the result's last axis goes on the right, so that the product lies as the result does.
    let is_turned = set_of(&output[output.len().saturating_sub(1)..]) & a.set() & !b.set() != 0;
    let (a, b) = if is_turned && b.set() & !a.set() != 0 { (b, a) } else { (a, b) };
    // Labels that keep the order of memory merge into one axis without a copy. The larger operand has its way.
    let larger = if a.tensor.len() < b.tensor.len() { b } else { a };
    let (batch, summed) = (among(&larger.labels, a.set() & b.set() & kept), among(&larger.labels, !kept));
    let (rows, columns) = (among(&a.labels, !b.set()), among(&b.labels, !a.set()));
    let (left, right) = (a.merged(&[&batch, &rows, &summed])?, b.merged(&[&batch, &summed, &columns])?);
    let shape = [&a.sizes(&batch)[..], &a.sizes(&rows), &b.sizes(&columns)].concat();
    let tensor = left.widen()?.matmul(&right.widen()?)?.reshaped(&shape)?;
    Ok(Labelled { tensor, labels: [batch, rows, columns].concat() })
}

/// The labels that at least two of the operands and the result have, and those that at least three have.
fn repeats(sets: &[Set], output: Set) -> [Set; 2] {
    let (mut once, mut twice, mut thrice) = (output, 0, 0);
    for set in sets {
        (once, twice, thrice) = (once | set, twice | once & set, thrice | twice & set);
    }
    [twice, thrice]
}

/// The next product to take.
struct Step {
    pair: [usize; 2],
    /// The labels of its result.
    kept: Set,
    cost: f64,
}

/// Of few operands, the first step of the order with the fewest multiplications. Of many, the step that frees
/// the most elements, and an outer product only if there is no other.
fn best_step(sets: &[Set], output: Set, sizes: &Sizes) -> Step {
    let len = |mut set: Set| {
        let mut len = 1.0;
        while set != 0 {
            len *= sizes[set.trailing_zeros() as usize] as f64;
            set &= set - 1;
        }
        len
    };
    let ([_, thrice], mut best) = (repeats(sets, output), None::<Step>);
    for (second, &b) in sets.iter().enumerate() {
        for (first, &a) in sets[..second].iter().enumerate() {
            let kept = (a ^ b) | (a & b & thrice);
            let cost = match sets.len() {
                2 => len(a | b),
                ..=SEARCHED => {
                    let mut rest = sets.to_vec();
                    rest[first] = kept;
                    rest.remove(second);
                    len(a | b) + best_step(&rest, output, sizes).cost
                }
                // No tensor has 2^32 elements.
                _ => len(kept) - len(a) - len(b) + if a & b == 0 { 2f64.powi(34) } else { 0.0 },
            };
            if best.as_ref().is_none_or(|best| cost < best.cost) {
                best = Some(Step { pair: [first, second], kept, cost });
            }
        }
    }
    best.expect("there are two operands or more")
}
