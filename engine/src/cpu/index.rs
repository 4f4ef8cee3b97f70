//! Gathers and updates, which move stored elements without decoding them.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{
    map::{BLOCK, TASK},
    parallel,
    source::{Scratch, Source, by_width},
};
use crate::layout::{Layout, Run};

pub(super) fn gather(source: Source<'_>, index: Source<'_>, stride: isize, out: &mut [u8]) {
    fn typed<T: Pod + Send + Sync>(source: Source<'_>, index: Source<'_>, stride: isize, out: &mut [u8]) {
        let elements = cast_slice::<_, T>(source.bytes);
        parallel::chunks(cast_slice_mut::<_, T>(out), TASK, |start, task| {
            let mut scratch = Scratch::default();
            let indices = index.block::<i32>(start, task.len(), &mut scratch);
            let addresses = source.layout.runs(start, task.len()).flat_map(Run::addresses);
            for ((out, address), &index) in task.iter_mut().zip(addresses).zip(indices) {
                *out = elements[address.wrapping_add_signed(index as isize * stride)];
            }
        });
    }
    by_width!(source.dtype, typed(source, index, stride, out));
}

/// Writes `value` to `region` of `target`, moved by `start * stride`.
pub(super) fn update(value: Source<'_>, start: Option<Source<'_>>, region: &Layout, stride: isize, target: &mut [u8]) {
    fn typed<T: Pod>(value: Source<'_>, region: &Layout, target: &mut [u8]) {
        let (target, mut buffer) = (cast_slice_mut::<_, T>(target), Vec::new());
        for start in (0..region.len()).step_by(BLOCK) {
            let len = BLOCK.min(region.len() - start);
            let mut rest = cast_slice::<_, T>(value.stored(start, len, &mut buffer));
            for run in region.runs(start, len) {
                let part;
                (part, rest) = rest.split_at(run.len);
                match run.stride {
                    1 => target[run.address..][..run.len].copy_from_slice(part),
                    _ => run.addresses().zip(part).for_each(|(address, &element)| target[address] = element),
                }
            }
        }
    }
    let start = start.map_or(0, |start| start.block::<i32>(0, 1, &mut Scratch::default())[0]);
    let region = Layout { offset: region.offset.wrapping_add_signed(start as isize * stride), ..region.clone() };
    by_width!(value.dtype, typed(value, &region, target));
}
