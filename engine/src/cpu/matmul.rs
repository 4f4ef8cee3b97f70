//! Matrix products, tile by tile. Each task decodes panels of the operands and multiplies those.

use std::{
    any::TypeId,
    ops::Range,
    sync::{Arc, Mutex},
};

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    codec,
    factor::{Factor, LineScratch, Matrices},
    number::{Number, by_number},
    parallel,
    source::{Operand, Scratch},
};
use crate::{
    DType, Result,
    graph::{Graph, Kernel, Launch, MatmulShape, Vertex},
    memory::{Health, lock},
    stats::Counters,
};

/// The most rows and columns of the result that one task computes, and the depth of a panel.
const TILE: usize = 512;
const DEPTH: usize = 256;
/// Multiplications that are worth a task of their own.
const TASK_WORK: usize = 1 << 16;
/// Tiles shrink until there are this many, to occupy the cores.
const TASKS: usize = 16;

/// A plain or grouped product, ready to run.
pub(super) struct Product {
    shape: MatmulShape,
    dtype: DType,
    factors: [Factor; 2],
    sizes: Option<Operand>,
    counters: Arc<Counters>,
}

impl Product {
    pub fn new(graph: &Graph, vertex: &Vertex, shape: MatmulShape, counters: Arc<Counters>) -> Self {
        let (mut extents, sizes) = (shape.operands(), vertex.inputs.get(2).map(|edge| Operand::new(graph, edge)));
        if sizes.is_some() {
            extents[0][0] = 1;
        }
        let factors = [0, 1].map(|side| Factor::new(graph, &vertex.inputs[side], extents[side]));
        Self { shape, dtype: vertex.dtype, factors, sizes, counters }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.factors.iter().flat_map(|factor| &factor.parts).chain(&self.sizes)
    }
}

impl Kernel for Product {
    fn run(&self, launch: Launch<'_>) -> Result<Health> {
        let MatmulShape { batch, m, n, .. } = self.shape;
        let ([lhs, rhs], mut scratch) =
            (self.factors.each_ref().map(|factor| factor.bind(&launch)), Scratch::default());
        let sizes = self.sizes.as_ref().map(|sizes| sizes.bind(launch.input(sizes.vertex).host()));
        let sizes = sizes.map(|sizes| sizes.block(0, batch, &mut scratch));
        let len = if sizes.is_some() { m * n } else { batch * m * n };
        let out = &mut launch.output.host_mut()[..len * codec::width(self.dtype)];
        self.counters.dispatches.add(1);
        by_number!(self.dtype, typed(self.shape, [&lhs, &rhs], sizes, out));
        Ok(Health::good())
    }
}

/// Rows of one left matrix, and the right matrix that they meet.
#[derive(Clone)]
struct Band {
    index: usize,
    rows: Range<usize>,
    matrix: usize,
}

/// Cuts groups of `sizes`, the last of which takes what is left of `m` rows, into bands of up to `height`.
fn grouped_bands(sizes: &[i32], m: usize, height: usize) -> Vec<Band> {
    let (mut bands, mut start) = (Vec::new(), 0);
    for (matrix, &size) in sizes.iter().enumerate() {
        let end = if matrix + 1 == sizes.len() { m } else { m.min(start + size as usize) };
        bands.extend((start..end).step_by(height).map(|top| Band {
            index: 0,
            rows: top..end.min(top + height),
            matrix,
        }));
        start = end;
    }
    bands
}

fn typed<T: Number>(
    MatmulShape { batch, m, n, k }: MatmulShape,
    [lhs, rhs]: [&Matrices<'_>; 2],
    sizes: Option<&[i32]>,
    out: &mut [u8],
) {
    let (mut height, mut width) = (m.min(TILE), n.min(TILE));
    while batch * m.div_ceil(height) * n.div_ceil(width) < TASKS
        && height.max(width) > 64
        && k.saturating_mul(height * width) > TASK_WORK
    {
        if height > width { height = height.div_ceil(2) } else { width = width.div_ceil(2) }
    }
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let grouped = sizes.map(|sizes| grouped_bands(sizes, m, height));
    let band = |number: usize| match &grouped {
        Some(bands) => bands[number].clone(),
        None => {
            let (index, top) = (number / down, number % down * height);
            Band { index, rows: top..m.min(top + height), matrix: index }
        }
    };
    let tiles = grouped.as_ref().map_or(batch * down, Vec::len) * across;
    let tiles_per_task = TASK_WORK.div_ceil(k.saturating_mul(height * width));
    let out = Mutex::new(cast_slice_mut::<_, T>(out));
    parallel::each(tiles.div_ceil(tiles_per_task), |task| {
        let (mut panels, mut sums) = (Default::default(), Vec::new());
        for tile in (task * tiles_per_task..tiles).take(tiles_per_task) {
            let (band, left) = (band(tile / across), tile % across * width);
            let columns = left..n.min(left + width);
            sums.clear();
            sums.resize(band.rows.len() * columns.len(), T::ZERO);
            if band.rows.len() == 1 {
                row_times_matrix([lhs, rhs], &band, columns.clone(), k, &mut sums);
            } else {
                multiply_tile([lhs, rhs], &band, columns.clone(), k, &mut panels, &mut sums);
            }
            let mut out = lock(&out);
            for (row, sums) in band.rows.zip(sums.chunks(columns.len())) {
                out[(band.index * m + row) * n..][columns.clone()].copy_from_slice(sums);
            }
        }
    });
}

/// One row of the result. Each weight is used once, so it is not worth copying into a panel.
fn row_times_matrix<T: Number>(
    [lhs, rhs]: [&Matrices<'_>; 2],
    band: &Band,
    columns: Range<usize>,
    k: usize,
    sums: &mut [T],
) {
    let (mut vector, mut scratch) = (Vec::<T>::new(), LineScratch::default());
    lhs.panel(band.index, [band.rows.clone(), 0..k], &mut vector);
    if rhs.factor.transposed {
        for (sum, column) in sums.iter_mut().zip(columns) {
            *sum = dot(&vector, rhs.read([band.matrix, column], 0..k, &mut scratch));
        }
        return;
    }
    let mut partial = vec![T::ZERO; sums.len()];
    for (top, factors) in (0..).step_by(DEPTH).zip(vector.chunks(DEPTH)) {
        for (line, &factor) in (top..).zip(factors) {
            add_scaled(&mut partial, factor, rhs.read([band.matrix, line], columns.clone(), &mut scratch));
        }
        add_scaled(sums, T::ONE, &partial);
        partial.fill(T::ZERO);
    }
}

fn dot<T: Number>(a: &[T], b: &[T]) -> T {
    const LANES: usize = 16;
    if a.len() > LANES * DEPTH {
        let half = a.len() / 2;
        return dot(&a[..half], &b[..half]).add(dot(&a[half..], &b[half..]));
    }
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [T::ZERO; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| lanes[lane] = lanes[lane].add(a[lane].mul(b[lane])));
    }
    a_rest.iter().zip(b_rest).map(|(&a, &b)| a.mul(b)).chain(lanes).fold(T::ZERO, T::add)
}

fn add_scaled<T: Number>(sums: &mut [T], factor: T, values: &[T]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.add(factor.mul(value)));
}

fn multiply_tile<T: Number>(
    [lhs, rhs]: [&Matrices<'_>; 2],
    Band { index, rows, matrix }: &Band,
    columns: Range<usize>,
    k: usize,
    (a, b): &mut (Vec<T>, Vec<T>),
    sums: &mut [T],
) {
    for start in (0..k).step_by(DEPTH) {
        let depth = start..k.min(start + DEPTH);
        let a_strides = lhs.panel(*index, [rows.clone(), depth.clone()], a);
        let b_strides = rhs.panel(*matrix, [depth.clone(), columns.clone()], b);
        let sizes = [rows.len(), depth.len(), columns.len()];
        let (a, b) = ((&a[..], a_strides), (&b[..], b_strides));
        match TypeId::of::<T>() {
            id if id == TypeId::of::<f32>() => gemm(matrixmultiply::sgemm, sizes, a, b, sums),
            // In a browser, the download is not worth it.
            #[cfg(not(target_family = "wasm"))]
            id if id == TypeId::of::<f64>() => gemm(matrixmultiply::dgemm, sizes, a, b, sums),
            _ => multiply_plainly(sizes, a, b, sums),
        }
    }
}

/// A matrix, with the strides of its rows and columns.
type Panel<'a, T> = (&'a [T], [usize; 2]);

/// `c += a * b`, with `c` row-major.
fn multiply_plainly<T: Number>([_, k, n]: [usize; 3], (a, sa): Panel<'_, T>, (b, sb): Panel<'_, T>, c: &mut [T]) {
    for (row, sums) in c.chunks_mut(n).enumerate() {
        for step in 0..k {
            let (factor, values) = (a[row * sa[0] + step * sa[1]], b[step * sb[0]..].iter().step_by(sb[1]));
            sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum = sum.add(factor.mul(value)));
        }
    }
}

type Gemm<F> =
    unsafe fn(usize, usize, usize, F, *const F, isize, isize, *const F, isize, isize, F, *mut F, isize, isize);

/// The same through one of the library's products, whose float `F` is what `T` is.
#[allow(unsafe_code)]
fn gemm<T: Number, F: Number>(
    product: Gemm<F>,
    [m, k, n]: [usize; 3],
    (a, sa): Panel<'_, T>,
    (b, sb): Panel<'_, T>,
    c: &mut [T],
) {
    let (a, b, c) = (cast_slice::<_, F>(a), cast_slice::<_, F>(b), cast_slice_mut::<_, F>(c));
    assert!(
        (m - 1) * sa[0] + (k - 1) * sa[1] < a.len() && (k - 1) * sb[0] + (n - 1) * sb[1] < b.len() && m * n == c.len()
    );
    let [rsa, csa, rsb, csb, rsc] = [sa[0], sa[1], sb[0], sb[1], n].map(|stride| stride as isize);
    // SAFETY: the assertion keeps every element that the strides reach inside its slice, and `c`
    // is borrowed exclusively, with a distinct element for each row and column.
    unsafe { product(m, k, n, F::ONE, a.as_ptr(), rsa, csa, b.as_ptr(), rsb, csb, F::ONE, c.as_mut_ptr(), rsc, 1) }
}
