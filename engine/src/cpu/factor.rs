//! The operands of a matrix product, which are read where they lie, however narrow or quantised.

use std::ops::Range;

use bytemuck::cast_slice;
use smallvec::SmallVec;

use super::{
    func,
    number::Number,
    source::{Operand, Scratch, Source, room},
};
use crate::{
    DType,
    graph::{Edge, Func, Graph, Launch},
    layout::Layout,
};

/// Where a product finds a batch of matrices. They are read in lines, along whichever of their two
/// axes is contiguous.
pub(super) struct Factor {
    /// The elements, or the inputs of a [`Func::Dequantize`]; each over `[batch, lines, line]`.
    pub parts: Vec<Operand>,
    lines: usize,
    line: usize,
    /// Whether a line is a column.
    pub transposed: bool,
}

impl Factor {
    pub fn new(graph: &Graph, edge: &Edge, extents @ [_, rows, columns]: [usize; 3]) -> Self {
        // The inputs of an edge's vertex as the edge sees them, unless that breaks up the matrices.
        let inputs = |edge: &Edge| {
            let through = |inner: &Edge| {
                let layout = edge.layout.compose(&inner.layout).filter(|layout| layout.split(&extents).is_some())?;
                Some(Edge { from: inner.from, layout })
            };
            graph[edge.from].inputs.iter().map(through).collect::<Option<Vec<Edge>>>()
        };
        let mut edges = vec![edge.clone()];
        while let [edge] = &edges[..]
            && graph.is_decoding(edge.from)
            && let Some(inner) = inputs(edge)
        {
            edges = inner;
        }

        let axes = |edge: &Edge| edge.layout.split(&extents).expect("an operand splits into its matrices");
        let first = axes(&edges[0]);
        let transposed = columns == 1 || first[1].inner_stride() == 1 && first[2].inner_stride() != 1;
        let (order, lines, line) = if transposed { ([0, 2, 1], columns, rows) } else { ([0, 1, 2], rows, columns) };
        let by_lines = |edge: &Edge| {
            let groups = axes(edge);
            let layout = Layout::from_axes(order.iter().flat_map(|&group| groups[group].axes()), edge.layout.offset);
            Operand::new(graph, &Edge { from: edge.from, layout: layout.coalesce() })
        };
        Self { parts: edges.iter().map(by_lines).collect(), lines, line, transposed }
    }

    pub fn bind<'a>(&'a self, launch: &Launch<'a>) -> Matrices<'a> {
        let sources = self.parts.iter().map(|part| part.bind(launch.input(part.vertex).host())).collect();
        Matrices { factor: self, sources }
    }
}

/// A [`Factor`] with its data.
pub(super) struct Matrices<'a> {
    pub factor: &'a Factor,
    sources: SmallVec<[Source<'a>; 3]>,
}

/// Room for a line, kept from line to line.
#[derive(Default)]
pub(super) struct LineScratch {
    parts: [Scratch; 3],
    decoded: Vec<u64>,
}

impl Matrices<'_> {
    /// A `part` of one line of the matrix `index`.
    pub fn read<'b, T: Number>(
        &'b self,
        [index, line]: [usize; 2],
        part: Range<usize>,
        scratch: &'b mut LineScratch,
    ) -> &'b [T] {
        cast_slice(self.bytes((index * self.factor.lines + line) * self.factor.line + part.start, part.len(), scratch))
    }

    fn bytes<'b>(&'b self, start: usize, len: usize, scratch: &'b mut LineScratch) -> &'b [u8] {
        let blocks = self.sources.iter().zip(&mut scratch.parts);
        let blocks: SmallVec<[&[u8]; 3]> = blocks.map(|(source, scratch)| source.block(start, len, scratch)).collect();
        if let [elements] = blocks[..] {
            return elements;
        }
        let decoded = room(&mut scratch.decoded, len * size_of::<f32>());
        func::apply(Func::Dequantize, self.sources[0].dtype.compute(), DType::F32, &blocks, decoded);
        decoded
    }

    /// Copies a rectangle into `panel`, and gives the strides of its rows and columns there.
    pub fn panel<T: Number>(&self, index: usize, [rows, columns]: [Range<usize>; 2], panel: &mut Vec<T>) -> [usize; 2] {
        let (lines, part) = if self.factor.transposed { (columns, rows) } else { (rows, columns) };
        let mut scratch = LineScratch::default();
        panel.clear();
        lines.for_each(|line| panel.extend_from_slice(self.read([index, line], part.clone(), &mut scratch)));
        if self.factor.transposed { [1, part.len()] } else { [part.len(), 1] }
    }
}
