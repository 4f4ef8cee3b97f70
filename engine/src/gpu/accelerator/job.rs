//! Fits a formula to the form that an accelerator takes, and estimates what that costs.

use super::{
    Matrix, Product, SHARED_BYTES, Scaling, Speeds, View,
    recognise::{Formula, Read, is_constant},
};
use crate::{
    DType,
    graph::{Graph, MatmulShape},
    layout::Layout,
};

/// The multiple of elements that [`Product`] promises for sizes, and of bytes for offsets.
const SIZE_STEP: usize = 16;
const OFFSET_STEP: u64 = 256;
/// The side of the tiles that an accelerator is taken to compute, whether or not they are full.
const TILE: usize = 128;
/// The shares of the bandwidth that a WGSL map is taken to reach, and one that transposes or pads.
const MAP_EFFICIENCY: f64 = 0.5;
const COPY_EFFICIENCY: f64 = 0.2;

/// A [`Product`], and where its data comes from.
pub(super) struct Job {
    pub product: Product,
    pub matrices: [Input; 2],
    pub scales: [Option<Input>; 2],
    pub bias: Option<Input>,
    /// The scalar vertices whose product is the factor.
    pub factors: Vec<usize>,
    /// The vertex that it computes.
    pub result: usize,
    /// Where columns were added, the part of the product that is the result.
    pub crop: Option<View>,
}

/// An array that the accelerator reads.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Input {
    /// In a vertex's own buffer, from this byte.
    InPlace { vertex: usize, offset: u64 },
    /// In a copy.
    Staged { vertex: usize, view: View },
}

impl Job {
    pub fn new(graph: &Graph, formula: Formula) -> Option<Self> {
        let Formula { shape: MatmulShape { m, n: columns, k: depth, .. }, matrices, scales, factors, bias, result } =
            formula;
        let (n, k) = (columns.next_multiple_of(SIZE_STEP), depth.next_multiple_of(SIZE_STEP));
        let (lhs, left) = matrix(graph, &matrices[0], [m, depth], [m, k]);
        let (rhs, right) = matrix(graph, &matrices[1], [columns, depth], [n, k]);

        let scaling = match scales.each_ref().map(|scale| scale.as_ref().map(|scale| is_constant(&scale.walk))) {
            [None, None] => Scaling::None,
            [Some(false), None] | [None, Some(false)] => return None,
            [Some(false), _] | [_, Some(false)] => Scaling::Vectors,
            _ => Scaling::Whole,
        };
        let scale = |side: usize, padded: usize| {
            let Read { vertex, walk } = scales[side].as_ref()?;
            let first = Layout { offset: walk.offset, ..Layout::default() };
            let (walk, padded) = if scaling == Scaling::Whole { (&first, 1) } else { (walk, padded) };
            Some(vector(graph, *vertex, walk, DType::F32, padded))
        };

        let (output, bias_dtype) = (graph[result].dtype, bias.as_ref().map(|bias| graph[bias.vertex].dtype));
        let crop = (n > columns).then(|| View {
            source: (output, m * n),
            walk: Layout::from_axes([(m, n as isize), (columns, 1)], 0).coalesce(),
            dtype: output,
            shape: [m, columns],
            padded: [m, columns],
        });
        Some(Self {
            product: Product { m, n, k, lhs, rhs, scaling, bias: bias_dtype, output },
            matrices: [left, right],
            scales: [scale(0, m), scale(1, n)],
            bias: bias.map(|Read { vertex, walk }| vector(graph, vertex, &walk, graph[vertex].dtype, n)),
            factors,
            result,
            crop,
        })
    }

    fn staged(&self) -> impl Iterator<Item = (usize, &View)> {
        let inputs = self.matrices.iter().chain(self.scales.iter().flatten()).chain(&self.bias);
        inputs.filter_map(|input| if let Input::Staged { vertex, view } = input { Some((*vertex, view)) } else { None })
    }

    /// The copies that WGSL kernels make before and after the product.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.staged().map(|(_, view)| view).chain(&self.crop)
    }

    /// Whether it can run right after `earlier`, with no WGSL kernel between them.
    pub fn follows(&self, earlier: &Self) -> bool {
        earlier.crop.is_none() && self.staged().all(|copy| earlier.staged().any(|made| made == copy))
    }

    pub fn output_bytes(&self) -> u64 {
        let Product { m, n, output, .. } = self.product;
        output.bytes(m * n)
    }

    /// The seconds that it takes but for the hand-over, if none of its copies has been made yet.
    /// With a `tail`, a WGSL map goes over the result afterwards.
    pub fn seconds(&self, speeds: &Speeds, tail: bool) -> f64 {
        let Product { m, n, k, lhs, .. } = self.product;
        let speed = if lhs.dtype.bits() == 8 { speeds.float8 } else { speeds.float16 };
        let computing = 2.0 * (m.next_multiple_of(TILE) * n.next_multiple_of(TILE)) as f64 * k as f64 / speed;
        let moving = (lhs.dtype.bytes(m * k) + lhs.dtype.bytes(n * k) + self.output_bytes()) as f64 / speeds.bandwidth;
        let pass = |bytes: u64, efficiency: f64| 2.0 * bytes as f64 / (speeds.bandwidth * efficiency);
        let copying: f64 = self.views().map(|view| pass(view.bytes(), COPY_EFFICIENCY)).sum();
        let mapping = if tail { pass(self.output_bytes(), MAP_EFFICIENCY) } else { 0.0 };
        speeds.launch + computing.max(moving) + copying + mapping
    }
}

/// An operand of `shape`, whose second axis is `k`.
fn matrix(graph: &Graph, Read { vertex, walk }: &Read, shape: [usize; 2], padded: [usize; 2]) -> (Matrix, Input) {
    let dtype = graph[*vertex].dtype;
    let as_it_lies = || {
        let strides = walk.reshape(&shape).filter(|_| shape == padded)?.strides;
        let along_k = strides[1] == 1;
        let (len, stride) = match (strides[0], strides[1]) {
            (_, 1) if shape[0] == 1 => (shape[1], shape[1] as isize),
            (stride, 1) => (shape[1], stride),
            (1, stride) if dtype.bits() > 8 => (shape[0], stride),
            _ => return None,
        };
        let is_aligned = |size: &usize| size.is_multiple_of(SIZE_STEP);
        let stride = usize::try_from(stride).ok().filter(|stride| *stride >= len && is_aligned(stride))?;
        is_aligned(&len).then_some((Matrix { dtype, along_k, stride }, in_place(graph, *vertex, walk)?))
    };
    as_it_lies().unwrap_or_else(|| {
        (Matrix { dtype, along_k: true, stride: padded[1] }, staged(graph, *vertex, walk, dtype, shape, padded))
    })
}

fn vector(graph: &Graph, vertex: usize, walk: &Layout, dtype: DType, padded: usize) -> Input {
    let fits = graph[vertex].dtype == dtype && walk.is_dense() && walk.len() == padded;
    let as_it_lies = in_place(graph, vertex, walk).filter(|_| fits);
    as_it_lies.unwrap_or_else(|| staged(graph, vertex, walk, dtype, [1, walk.len()], [1, padded]))
}

fn in_place(graph: &Graph, vertex: usize, walk: &Layout) -> Option<Input> {
    let dtype = graph[vertex].dtype;
    let (is_shared, offset) = (dtype.bytes(graph[vertex].len) >= SHARED_BYTES, dtype.bytes(walk.offset));
    (is_shared && offset.is_multiple_of(OFFSET_STEP)).then_some(Input::InPlace { vertex, offset })
}

fn staged(graph: &Graph, vertex: usize, walk: &Layout, dtype: DType, shape: [usize; 2], padded: [usize; 2]) -> Input {
    let source = (graph[vertex].dtype, graph[vertex].len);
    Input::Staged { vertex, view: View { source, walk: walk.coalesce(), dtype, shape, padded } }
}
