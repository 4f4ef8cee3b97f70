//! Strided layouts: the index arithmetic behind every view and every fused load.

use smallvec::{SmallVec, smallvec};

/// The sizes of a tensor's axes.
pub(crate) type Shape = SmallVec<[usize; 4]>;

/// Maps each position in `shape`, taken in row-major order, to an address in a flat array.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: SmallVec<[isize; 4]>,
    pub offset: usize,
}

/// Consecutive positions whose addresses are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub address: usize,
    pub stride: isize,
    pub len: usize,
}

impl Layout {
    /// The row-major layout of `shape`.
    pub fn dense(shape: &[usize]) -> Self {
        let mut strides: SmallVec<_> = smallvec![0; shape.len()];
        let mut step = 1usize;
        for (stride, &size) in strides.iter_mut().zip(shape).rev() {
            *stride = step as isize;
            step = step.wrapping_mul(size);
        }
        Self { shape: Shape::from_slice(shape), strides, offset: 0 }
    }

    /// Every position of `shape` at address 0.
    pub fn constant(shape: &[usize]) -> Self {
        Self { shape: Shape::from_slice(shape), strides: smallvec![0; shape.len()], offset: 0 }
    }

    /// A layout from the size and stride of each axis.
    pub fn from_axes(axes: impl IntoIterator<Item = (usize, isize)>, offset: usize) -> Self {
        let (shape, strides) = axes.into_iter().unzip();
        Self { shape, strides, offset }
    }

    /// The size and stride of each axis.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The stride of the fastest axis; 0 if there is none.
    pub fn inner_stride(&self) -> isize {
        self.strides.last().copied().unwrap_or(0)
    }

    /// Whether positions lie at consecutive addresses.
    pub fn is_dense(&self) -> bool {
        let mut step = 1;
        self.axes().rev().all(|(size, stride)| {
            let fits = size == 1 || stride == step;
            step *= size as isize;
            fits
        })
    }

    pub fn permute(&self, order: &[usize]) -> Self {
        Self::from_axes(order.iter().map(|&axis| (self.shape[axis], self.strides[axis])), self.offset)
    }

    /// `len` positions of `axis`, from `start` and `step` apart.
    pub fn slice(&self, axis: usize, start: usize, len: usize, step: isize) -> Self {
        let mut sliced = self.clone();
        if len > 0 {
            sliced.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        sliced.shape[axis] = len;
        sliced.strides[axis] = if len > 1 { self.strides[axis] * step } else { self.strides[axis] };
        sliced
    }

    /// Repeats axes of size 1, and adds leading ones, to reach `shape`.
    pub fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let added = shape.len().checked_sub(self.rank())?;
        let mut broadcast = Self { offset: self.offset, ..Self::constant(shape) };
        for (axis, (size, stride)) in self.axes().enumerate() {
            if size == shape[added + axis] {
                broadcast.strides[added + axis] = stride;
            } else if size != 1 {
                return None;
            }
        }
        Some(broadcast)
    }

    /// The same addresses in the same order under another shape, where strides can express that.
    pub fn reshape(&self, shape: &[usize]) -> Option<Self> {
        if self.is_dense() {
            return Some(Self { offset: self.offset, ..Self::dense(shape) });
        }
        let groups = self.split(shape)?;
        let axes = shape.iter().zip(&groups).map(|(&size, group)| (size, group.inner_stride()));
        groups.iter().all(|group| group.rank() <= 1).then(|| Self::from_axes(axes, self.offset))
    }

    /// The same addresses in the same order with the fewest axes. Equal walks coalesce equally.
    pub fn coalesce(&self) -> Self {
        let mut merged = Self { offset: self.offset, ..Self::default() };
        for (size, stride) in self.axes().filter(|&(size, _)| size != 1) {
            match (merged.shape.last_mut(), merged.strides.last_mut()) {
                (Some(outer), Some(step))
                    if Some(*step) == stride.checked_mul(size as isize) && outer.checked_mul(size).is_some() =>
                {
                    (*outer, *step) = (*outer * size, stride);
                }
                _ => {
                    merged.shape.push(size);
                    merged.strides.push(stride);
                }
            }
        }
        merged
    }

    /// Views the positions as an array of shape `extents`, and gives each extent the axes that it
    /// spans: an address is `offset` plus one address from each group. Fails where an extent ends
    /// partway through an axis that it does not divide. The layout must not be empty.
    pub fn split(&self, extents: &[usize]) -> Option<Vec<Self>> {
        let mut rest = self.coalesce();
        let mut groups = vec![Self::default(); extents.len()];
        for (group, &extent) in groups.iter_mut().zip(extents).rev() {
            let mut missing = extent;
            while missing > 1 {
                let (size, stride) = (rest.shape.pop()?, rest.strides.pop()?);
                let taken = size.min(missing);
                if size % taken != 0 || missing % taken != 0 {
                    return None;
                }
                if taken < size {
                    rest.shape.push(size / taken);
                    rest.strides.push(stride * taken as isize);
                }
                group.shape.insert(0, taken);
                group.strides.insert(0, stride);
                missing /= taken;
            }
        }
        Some(groups)
    }

    /// Takes this layout's addresses as positions of `inner`, and gives the layout that reaches
    /// `inner`'s addresses directly. This is what moves a view through a fused map. Fails where a
    /// step would carry from one axis of `inner` into the next at uneven intervals.
    pub fn compose(&self, inner: &Self) -> Option<Self> {
        let inner = inner.coalesce();
        let places = Self::dense(&inner.shape).strides;
        // The least and greatest coordinate reached on each axis of `inner`.
        let mut reach: SmallVec<[[isize; 2]; 4]> = inner
            .shape
            .iter()
            .zip(&places)
            .map(|(&size, &place)| [self.offset as isize / place % size as isize; 2])
            .collect();
        let mut axes = SmallVec::<[(usize, isize); 8]>::new();
        for (mut size, mut stride) in self.coalesce().axes().rev() {
            if stride == 0 {
                axes.push((size, 0));
                continue;
            }
            while size > 1 {
                let axis = places.iter().position(|&place| place <= stride.abs())?;
                let step = stride / places[axis];
                let taken = size.min(inner.shape[axis].div_ceil(step.unsigned_abs()));
                if stride % places[axis] != 0 || taken < 2 || size % taken != 0 {
                    return None;
                }
                reach[axis][usize::from(step > 0)] += step * (taken as isize - 1);
                axes.push((taken, step * inner.strides[axis]));
                size /= taken;
                stride = stride.wrapping_mul(taken as isize);
            }
        }
        let within = reach.iter().zip(&inner.shape).all(|(&[low, high], &size)| low >= 0 && high < size as isize);
        within.then(|| Self::from_axes(axes.into_iter().rev(), inner.address(self.offset)).coalesce())
    }

    /// The address of the `position`-th element.
    pub fn address(&self, mut position: usize) -> usize {
        let mut address = self.offset;
        for (size, stride) in self.axes().rev() {
            address = address.wrapping_add_signed((position % size) as isize * stride);
            position /= size;
        }
        address
    }

    /// Covers `len` positions from `start` with runs along the last axis.
    pub fn runs(&self, mut start: usize, len: usize) -> impl Iterator<Item = Run> {
        let mut axes = self.axes().rev().chain([(1, 0); 2]);
        let ((size, stride), (count, step)) = axes.next().zip(axes.next()).expect("there are two axes to spare");
        // Short runs would be all divisions, so those are left to where the next axis wraps around.
        let (end, mut line, mut lines_left) = (start + len, 0, 0);
        std::iter::from_fn(move || {
            (start < end).then(|| {
                let mut skipped = 0;
                if lines_left == 0 {
                    skipped = start % size;
                    (line, lines_left) = (self.address(start - skipped), count - start / size % count);
                }
                let address = line.wrapping_add_signed(skipped as isize * stride);
                let run = Run { address, stride, len: (size - skipped).min(end - start) };
                (start, line, lines_left) = (start + run.len, line.wrapping_add_signed(step), lines_left - 1);
                run
            })
        })
    }
}

impl Run {
    pub fn addresses(self) -> impl Iterator<Item = usize> {
        (0..self.len as isize).map(move |step| self.address.wrapping_add_signed(step * self.stride))
    }
}

/// The shape that both shapes broadcast to.
pub(crate) fn broadcast_shapes(a: &[usize], b: &[usize]) -> Option<Shape> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Shape::from_slice(long);
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(shape)
}

/// The greatest size that divides both.
pub(crate) fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
