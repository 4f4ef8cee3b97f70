//! Reads blocks of an operand, whatever its layout and storage format.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::codec;
use crate::{
    DType,
    graph::{Edge, Graph},
    layout::Layout,
};

/// Calls `$function::<T>` with an unsigned integer type as wide as the dtype's elements.
macro_rules! by_width {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $crate::cpu::codec::width($dtype) {
            1 => $function::<u8>($($argument),*),
            2 => $function::<u16>($($argument),*),
            4 => $function::<u32>($($argument),*),
            _ => $function::<u64>($($argument),*),
        }
    };
}
pub(super) use by_width;

/// Where a kernel finds one of its inputs.
pub(super) struct Operand {
    pub vertex: usize,
    dtype: DType,
    layout: Layout,
}

impl Operand {
    pub fn new(graph: &Graph, edge: &Edge) -> Self {
        Self { vertex: edge.from, dtype: graph[edge.from].dtype, layout: edge.layout.clone() }
    }

    pub fn bind<'a>(&'a self, bytes: &'a [u8]) -> Source<'a> {
        Source { bytes, dtype: self.dtype, layout: &self.layout }
    }
}

/// An operand with its data.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub bytes: &'a [u8],
    pub dtype: DType,
    pub layout: &'a Layout,
}

/// Room for one block, kept from block to block.
#[derive(Default)]
pub(super) struct Scratch {
    stored: Vec<u64>,
    computed: Vec<u64>,
}

/// The first `bytes` of `buffer`, which grows as needed.
pub(super) fn room(buffer: &mut Vec<u64>, bytes: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(bytes.div_ceil(8)), 0);
    &mut cast_slice_mut(buffer)[..bytes]
}

impl<'a> Source<'a> {
    /// Copies the stored elements from position `start` on, until `out` is full.
    pub fn copy(self, start: usize, out: &mut [u8]) {
        by_width!(self.dtype, copy(self, start, out));
    }

    /// `len` stored elements from position `start`, borrowed where they lie together.
    pub fn stored<'b>(self, start: usize, len: usize, scratch: &'b mut Scratch) -> &'b [u8]
    where
        'a: 'b,
    {
        self.gathered(start, len, &mut scratch.stored)
    }

    fn gathered<'b>(self, start: usize, len: usize, buffer: &'b mut Vec<u64>) -> &'b [u8]
    where
        'a: 'b,
    {
        let width = codec::width(self.dtype);
        match self.layout.runs(start, len).next() {
            Some(run) if run.len == len && (run.stride == 1 || len == 1) => {
                &self.bytes[run.address * width..][..len * width]
            }
            _ => {
                let out = room(buffer, len * width);
                self.copy(start, out);
                out
            }
        }
    }

    /// `len` elements from position `start`, in the compute type.
    pub fn block<'b, T: Pod>(self, start: usize, len: usize, scratch: &'b mut Scratch) -> &'b [T]
    where
        'a: 'b,
    {
        let stored = self.gathered(start, len, &mut scratch.stored);
        if self.dtype == self.dtype.compute() {
            return cast_slice(stored);
        }
        let computed = room(&mut scratch.computed, len * codec::width(self.dtype.compute()));
        codec::decode(self.dtype, stored, computed);
        cast_slice(computed)
    }
}

fn copy<T: Pod>(source: Source<'_>, start: usize, out: &mut [u8]) {
    let (elements, mut rest) = (cast_slice::<_, T>(source.bytes), cast_slice_mut::<_, T>(out));
    for run in source.layout.runs(start, rest.len()) {
        let part;
        (part, rest) = rest.split_at_mut(run.len);
        match run.stride {
            0 => part.fill(elements[run.address]),
            1 => part.copy_from_slice(&elements[run.address..][..run.len]),
            _ => part.iter_mut().zip(run.addresses()).for_each(|(out, address)| *out = elements[address]),
        }
    }
}
