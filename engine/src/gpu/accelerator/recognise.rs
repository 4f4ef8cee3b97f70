//! Finds `(lhs @ rhs) * scales + bias`, and a cast of it, at the heart of a fused kernel.

use crate::{
    DType::{self, BF16, F16, F32, Float8E4M3Fn, Float8E5M2},
    gpu::fuse::{Fused, Source, identity},
    graph::{Func, Graph, MatmulShape, Op},
    layout::Layout,
};

/// A product of narrow floats, with as much of what follows it as an accelerator might take on.
#[derive(Clone)]
pub(super) struct Formula {
    pub shape: MatmulShape,
    /// As `[m, k]` and `[n, k]`.
    pub matrices: [Read; 2],
    /// Each is one number, or has one for each of the `m` rows and `n` columns respectively.
    pub scales: [Option<Read>; 2],
    /// The scalar vertices that multiply it.
    pub factors: Vec<usize>,
    pub bias: Option<Read>,
    /// The vertex that it computes.
    pub result: usize,
}

/// Some elements of a stored vertex.
#[derive(Clone)]
pub(super) struct Read {
    pub vertex: usize,
    pub walk: Layout,
}

/// The formulas that the kernel starts with: the bare product, and then one more op in each.
pub(super) fn formulas(graph: &Graph, fused: &Fused) -> Vec<Formula> {
    let kernel = Kernel { graph, fused };
    std::iter::successors(kernel.product(), |(formula, term)| kernel.extend(formula.clone(), *term))
        .map(|(formula, _)| formula)
        .collect()
}

#[derive(Clone, Copy)]
struct Kernel<'a> {
    graph: &'a Graph,
    fused: &'a Fused,
}

impl Kernel<'_> {
    /// The bare product, and its term.
    fn product(self) -> Option<(Formula, usize)> {
        let result = self.fused.core?;
        let Op::Matmul(shape @ MatmulShape { batch: 1, n, k, .. }) = self.graph[result].op else { return None };
        let (lhs, rhs) = (self.leaf(self.fused.sites[1].result)?, self.leaf(self.fused.sites[2].result)?);
        let is_narrow = matches!(
            (self.stored(&lhs)?, self.stored(&rhs)?),
            (F16, F16) | (BF16, BF16) | (Float8E4M3Fn | Float8E5M2, Float8E4M3Fn | Float8E5M2)
        );
        let turned = rhs.walk.split(&[k, n])?;
        let walk = Layout::from_axes(turned.iter().rev().flat_map(Layout::axes), rhs.walk.offset).coalesce();
        let matrices = [lhs, Read { walk, ..rhs }];
        let term = self.fused.terms.iter().position(|term| matches!(term.source, Source::Core))?;
        is_narrow
            .then(|| (Formula { shape, matrices, scales: [None, None], factors: Vec::new(), bias: None, result }, term))
    }

    /// Adds the op that reads `term`, if it is the only one and belongs in a formula.
    fn extend(self, mut formula: Formula, term: usize) -> Option<(Formula, usize)> {
        let mut readers = self.fused.terms.iter().enumerate().filter_map(|(index, reader)| match &reader.source {
            Source::Map(args) if args.contains(&term) => Some((index, reader, args)),
            _ => None,
        });
        let ((index, reader, args), None) = (readers.next()?, readers.next()) else { return None };
        let (vertex, last) = (&self.graph[reader.vertex], &self.graph[formula.result]);
        if last.dtype != F32 || vertex.len != last.len || reader.walk != identity(last.len) {
            return None;
        }
        let other = || self.leaf(*args.iter().find(|&&arg| arg != term)?);
        match vertex.op {
            Op::Map(Func::Cast) => {}
            Op::Map(Func::Mul) if formula.bias.is_none() => self.scale(&mut formula, other()?)?,
            Op::Map(Func::Add) if formula.bias.is_none() => {
                let bias = other()?;
                let [rows, columns] = spread(&bias.walk, formula.shape)?;
                self.stored(&bias).filter(|_| is_constant(&rows))?;
                formula.bias = Some(Read { walk: columns, ..bias });
            }
            _ => return None,
        }
        Some((Formula { result: reader.vertex, ..formula }, index))
    }

    fn scale(self, formula: &mut Formula, scale: Read) -> Option<()> {
        if self.graph[scale.vertex].op == Op::Scalar {
            formula.factors.push(scale.vertex);
            return Some(());
        }
        self.stored(&scale)?;
        let [rows, columns] = spread(&scale.walk, formula.shape)?;
        // A single number suits either side.
        let suits = [is_constant(&columns), is_constant(&rows)];
        let side = (0..2).find(|&side| suits[side] && formula.scales[side].is_none())?;
        formula.scales[side] = Some(Read { walk: if side == 0 { rows } else { columns }, ..scale });
        Some(())
    }

    /// What a term reads, if all that it does besides is to widen.
    fn leaf(self, term: usize) -> Option<Read> {
        let term = &self.fused.terms[term];
        match &term.source {
            Source::Leaf => Some(Read { vertex: term.vertex, walk: term.walk.clone() }),
            Source::Map(args) if self.graph.is_lossless_cast(term.vertex) => self.leaf(args[0]),
            _ => None,
        }
    }

    /// The dtype of what is read, unless it is in no buffer.
    fn stored(self, read: &Read) -> Option<DType> {
        let vertex = &self.graph[read.vertex];
        (!crate::gpu::fuse::is_generated(&vertex.op)).then_some(vertex.dtype)
    }
}

/// Of a walk over the result, the walks down its first column and along its first row.
fn spread(walk: &Layout, MatmulShape { m, n, .. }: MatmulShape) -> Option<[Layout; 2]> {
    let groups: [Layout; 2] = walk.split(&[m, n])?.try_into().ok()?;
    Some(groups.map(|group| Layout { offset: walk.offset, ..group }))
}

pub(super) fn is_constant(walk: &Layout) -> bool {
    walk.strides.iter().all(|&stride| stride == 0)
}
