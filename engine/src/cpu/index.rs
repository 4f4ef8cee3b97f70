//! Gathers, windows and updates, which move stored elements without decoding them.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{
    map::{BLOCK, TASK},
    number::{Number, by_number},
    parallel,
    source::{Scratch, Source, by_width},
};
use crate::{
    graph::{Reducer, WindowAxis},
    layout::{Layout, Run},
};

fn addresses(layout: &Layout, start: usize, len: usize) -> impl Iterator<Item = usize> {
    layout.runs(start, len).flat_map(Run::addresses)
}

pub(super) fn gather(source: Source<'_>, index: Source<'_>, stride: isize, out: &mut [u8]) {
    fn typed<T: Pod + Send + Sync>(source: Source<'_>, index: Source<'_>, stride: isize, out: &mut [u8]) {
        let elements = cast_slice::<_, T>(source.bytes);
        parallel::chunks(cast_slice_mut::<_, T>(out), TASK, |start, task| {
            let (mut scratch, mut done) = (Scratch::default(), 0);
            for run in source.layout.runs(start, task.len()) {
                let (at, out) = (start + done, &mut task[done..][..run.len]);
                let moved = |address: usize, index: i32| address.wrapping_add_signed(index as isize * stride);
                // An embedding lookup takes a whole run by one index.
                if run.stride == 1
                    && index.layout.runs(at, run.len).next().is_some_and(|same| same.stride == 0 && same.len == run.len)
                {
                    out.copy_from_slice(
                        &elements[moved(run.address, index.block(at, 1, &mut scratch)[0])..][..run.len],
                    );
                } else {
                    let sources = run.addresses().zip(index.block(at, run.len, &mut scratch));
                    out.iter_mut()
                        .zip(sources)
                        .for_each(|(out, (address, &index))| *out = elements[moved(address, index)]);
                }
                done += run.len;
            }
        });
    }
    by_width!(source.dtype, typed(source, index, stride, out));
}

pub(super) fn window(source: Source<'_>, fill: Source<'_>, axes: &[WindowAxis], out: &mut [u8]) {
    fn typed<T: Pod + Send + Sync>(source: Source<'_>, fill: Source<'_>, axes: &[WindowAxis], out: &mut [u8]) {
        let elements = cast_slice::<_, T>(source.bytes);
        parallel::chunks(cast_slice_mut::<_, T>(out), 4 * BLOCK, |start, task| {
            let mut places = Vec::with_capacity(task.len());
            addresses(source.layout, start, task.len()).for_each(|address| places.push(Some(address)));
            for axis in axes {
                let mut places = places.iter_mut();
                addresses(&axis.coordinate, start, task.len()).for_each(|coordinate| {
                    if let Some(place) = places.next() {
                        *place = place
                            .zip(position(axis, coordinate))
                            .map(|(address, at)| address.wrapping_add_signed(at * axis.stride));
                    }
                });
            }
            fill.copy(start, cast_slice_mut(task));
            task.iter_mut().zip(places).for_each(|(out, place)| *out = place.map_or(*out, |address| elements[address]));
        });
    }
    by_width!(source.dtype, typed(source, fill, axes, out));
}

/// The source's position on a window's axis, unless the coordinate is in the padding or a gap.
fn position(axis: &WindowAxis, coordinate: usize) -> Option<isize> {
    let mut position = coordinate.checked_add_signed(-axis.padding)?;
    if axis.dilation > 1 {
        position = position.is_multiple_of(axis.dilation).then_some(position / axis.dilation)?;
    }
    (position < axis.size).then_some(position as isize)
}

/// Where an update or scatter writes.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub region: &'a Layout,
    pub index: Option<Source<'a>>,
    pub stride: isize,
}

/// Writes `value` to its places in order, combined with what is there if a `reducer` is given.
pub(super) fn update(value: Source<'_>, places: Places<'_>, reducer: Option<Reducer>, target: &mut [u8]) {
    fn replacing<T: Pod>(value: Source<'_>, places: Places<'_>, target: &mut [u8]) {
        write::<T>(value, places, target, |_, new| new);
    }
    fn combining<T: Number>(value: Source<'_>, places: Places<'_>, reducer: Reducer, target: &mut [u8]) {
        write::<T>(value, places, target, |old, new| old.combine(reducer, new));
    }
    match reducer {
        None => by_width!(value.dtype, replacing(value, places, target)),
        Some(reducer) => by_number!(value.dtype, combining(value, places, reducer, target)),
    }
}

fn write<T: Pod>(
    value: Source<'_>,
    Places { region, index, stride }: Places<'_>,
    target: &mut [u8],
    merge: impl Fn(T, T) -> T,
) {
    let (target, mut buffer, mut scratch) = (cast_slice_mut::<_, T>(target), Scratch::default(), Scratch::default());
    for start in (0..region.len()).step_by(BLOCK) {
        let len = BLOCK.min(region.len() - start);
        let values = cast_slice::<_, T>(value.stored(start, len, &mut buffer));
        let indices = index.map_or(&[0; BLOCK][..], |index| index.block::<i32>(start, len, &mut scratch));
        let mut done = 0;
        for run in region.runs(start, len) {
            let (values, indices) = (&values[done..][..run.len], &indices[done..][..run.len]);
            if run.stride == 1 && index.is_none() {
                target[run.address..].iter_mut().zip(values).for_each(|(old, &new)| *old = merge(*old, new));
            } else {
                for ((address, &new), &index) in
                    run.addresses().zip(values).zip(indices).filter(|(_, index)| **index >= 0)
                {
                    let old = &mut target[address.wrapping_add_signed(index as isize * stride)];
                    *old = merge(*old, new);
                }
            }
            done += run.len;
        }
    }
}
