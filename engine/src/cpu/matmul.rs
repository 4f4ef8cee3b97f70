//! Matrix products, tile by tile. Each task decodes panels of the operands and multiplies those.

use std::{any::TypeId, ops::Range, sync::Mutex};

use bytemuck::{cast_slice, cast_slice_mut};

use super::{
    number::{Number, by_number},
    parallel,
    source::{Scratch, Source},
};
use crate::{graph::MatmulShape, layout::Layout, memory::lock};

/// The most rows and columns of the result that one task computes, and the depth of a panel.
const TILE: usize = 512;
const DEPTH: usize = 256;
/// Multiplications that are worth a task of their own.
const TASK_WORK: usize = 1 << 16;
/// Tiles shrink until there are this many, to occupy the cores.
const TASKS: usize = 16;

pub(super) fn run(shape: MatmulShape, lhs: Source<'_>, rhs: Source<'_>, out: &mut [u8]) {
    by_number!(lhs.dtype.compute(), typed(shape, lhs, rhs, out));
}

fn typed<T: Number>(
    shape @ MatmulShape { batch, m, n, k }: MatmulShape,
    lhs: Source<'_>,
    rhs: Source<'_>,
    out: &mut [u8],
) {
    let (lhs, rhs) = (Matrices::new(lhs, shape.operands()[0]), Matrices::new(rhs, shape.operands()[1]));
    let (mut height, mut width) = (m.min(TILE), n.min(TILE));
    while batch * m.div_ceil(height) * n.div_ceil(width) < TASKS
        && height.max(width) > 64
        && k.saturating_mul(height * width) > TASK_WORK
    {
        if height > width { height = height.div_ceil(2) } else { width = width.div_ceil(2) }
    }
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    let (tiles, tiles_per_task) = (batch * down * across, TASK_WORK.div_ceil(k.saturating_mul(height * width)));
    let out = Mutex::new(cast_slice_mut::<_, T>(out));
    parallel::each(tiles.div_ceil(tiles_per_task), |task| {
        let (mut panels, mut sums) = (Default::default(), Vec::new());
        for tile in (task * tiles_per_task..tiles).take(tiles_per_task) {
            let (index, top, left) = (tile / across / down, tile / across % down * height, tile % across * width);
            let (rows, columns) = (top..m.min(top + height), left..n.min(left + width));
            sums.clear();
            sums.resize(rows.len() * columns.len(), T::ZERO);
            if rows.len() == 1 {
                row_times_matrix(&lhs, &rhs, index, top, columns.clone(), &mut sums);
            } else {
                multiply_tile(&lhs, &rhs, index, [rows.clone(), columns.clone()], &mut panels, &mut sums);
            }
            let mut out = lock(&out);
            for (row, sums) in rows.zip(sums.chunks(columns.len())) {
                out[(index * m + row) * n..][columns.clone()].copy_from_slice(sums);
            }
        }
    });
}

/// A batch of matrices, read along whichever of their two axes is contiguous.
struct Matrices<'a> {
    source: Source<'a>,
    /// Over `[batch, lines, line]`.
    layout: Layout,
    lines: usize,
    line: usize,
    /// Whether a line is a column.
    transposed: bool,
}

impl<'a> Matrices<'a> {
    fn new(source: Source<'a>, extents @ [_, rows, columns]: [usize; 3]) -> Self {
        let groups = source.layout.split(&extents).expect("an operand splits into its matrices");
        let transposed = columns == 1 || groups[1].inner_stride() == 1 && groups[2].inner_stride() != 1;
        let (order, lines, line) = if transposed { ([0, 2, 1], columns, rows) } else { ([0, 1, 2], rows, columns) };
        let layout = Layout::from_axes(order.iter().flat_map(|&group| groups[group].axes()), source.layout.offset);
        Self { source, layout: layout.coalesce(), lines, line, transposed }
    }

    fn columns(&self) -> usize {
        if self.transposed { self.lines } else { self.line }
    }

    fn read<'b, T: Number>(
        &'b self,
        index: usize,
        line: usize,
        part: Range<usize>,
        scratch: &'b mut Scratch,
    ) -> &'b [T] {
        let start = (index * self.lines + line) * self.line + part.start;
        Source { layout: &self.layout, ..self.source }.block(start, part.len(), scratch)
    }

    /// Copies a rectangle into `panel`, and gives the strides of its rows and columns there.
    fn panel<T: Number>(&self, index: usize, [rows, columns]: [Range<usize>; 2], panel: &mut Vec<T>) -> [usize; 2] {
        let (lines, part) = if self.transposed { (columns, rows) } else { (rows, columns) };
        let mut scratch = Scratch::default();
        panel.clear();
        lines.for_each(|line| panel.extend_from_slice(self.read(index, line, part.clone(), &mut scratch)));
        if self.transposed { [1, part.len()] } else { [part.len(), 1] }
    }
}

/// One row of the result. Each weight is used once, so it is not worth copying into a panel.
fn row_times_matrix<T: Number>(
    lhs: &Matrices<'_>,
    rhs: &Matrices<'_>,
    index: usize,
    row: usize,
    columns: Range<usize>,
    sums: &mut [T],
) {
    let (k, mut vector, mut scratch) = (lhs.columns(), Vec::<T>::new(), Scratch::default());
    lhs.panel(index, [row..row + 1, 0..k], &mut vector);
    if rhs.transposed {
        for (sum, column) in sums.iter_mut().zip(columns) {
            *sum = dot(&vector, rhs.read(index, column, 0..k, &mut scratch));
        }
        return;
    }
    let mut partial = vec![T::ZERO; sums.len()];
    for (top, factors) in (0..).step_by(DEPTH).zip(vector.chunks(DEPTH)) {
        for (line, &factor) in (top..).zip(factors) {
            add_scaled(&mut partial, factor, rhs.read(index, line, columns.clone(), &mut scratch));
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
    lhs: &Matrices<'_>,
    rhs: &Matrices<'_>,
    index: usize,
    [rows, columns]: [Range<usize>; 2],
    (a, b): &mut (Vec<T>, Vec<T>),
    sums: &mut [T],
) {
    let k = lhs.columns();
    for start in (0..k).step_by(DEPTH) {
        let depth = start..k.min(start + DEPTH);
        let a_strides = lhs.panel(index, [rows.clone(), depth.clone()], a);
        let b_strides = rhs.panel(index, [depth.clone(), columns.clone()], b);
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
