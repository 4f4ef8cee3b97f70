//! Affine indexing maps, such as `[2*i + k], [k] -> [i]`, and the views that they stand for.

use crate::{
    Result, Tensor,
    error::{ensure, error},
    layout::{Layout, Shape},
    tensor::{check_len, check_shape},
};

const OP: &str = "generic";
const MAX_ITERATORS: usize = 16;

/// The inputs as views with an axis for each iterator.
pub(super) struct Space {
    pub views: Vec<Tensor>,
    /// How many iterators are parallel. They come first, in the order of the results' axes.
    pub parallel: usize,
}

/// An index: a multiple of each iterator, and a constant.
#[derive(Clone, Copy, Default, PartialEq)]
struct Affine {
    factors: [i64; MAX_ITERATORS],
    constant: i64,
}

/// An axis of an input, and its index.
struct Access<'a> {
    input: usize,
    size: usize,
    stride: isize,
    text: &'a str,
    index: Affine,
}

impl Space {
    pub fn new(maps: &str, inputs: &[Tensor]) -> Result<Self> {
        let malformed = || {
            error!(
                Argument,
                OP,
                "cannot read the maps {maps:?}; write them like \"[2*i + k, 0], [k] -> [i]\", with at most {MAX_ITERATORS} iterators"
            )
        };
        let (left, right) = maps.split_once("->").ok_or_else(malformed)?;
        let (lists, outputs) = lists(left).zip(lists(right).filter(|lists| lists.len() == 1)).ok_or_else(malformed)?;
        let mut names = Vec::new();
        for (position, text) in outputs[0].iter().enumerate() {
            let is_next = Affine::parse(text, &mut names).ok_or_else(malformed)?.iterator() == Some(position);
            ensure!(is_next, Argument, OP, "the results of {maps:?} must be indexed by distinct iterators alone");
        }
        let (parallel, found, given) = (outputs[0].len(), lists.len(), inputs.len());
        ensure!(found == given, Argument, OP, "{maps:?} has maps for {found} inputs, but there are {given}");

        let mut accesses = Vec::new();
        for (input, (tensor, list)) in inputs.iter().zip(lists).enumerate() {
            let (shape, count) = (tensor.shape(), list.len());
            ensure!(count == shape.len(), Shape, OP, "input {input} has the shape {shape:?}, and {count} indices");
            for (text, (size, stride)) in list.into_iter().zip(tensor.layout.axes()) {
                let index = Affine::parse(text, &mut names).ok_or_else(malformed)?;
                accesses.push(Access { input, size, stride, text, index });
            }
        }
        let sizes = sizes(&names, &accesses)?;
        check_shape(OP, &sizes[..parallel])?;
        check_len(OP, &sizes[parallel..])?;

        let mut views: Vec<Tensor> = inputs.to_vec();
        views
            .iter_mut()
            .for_each(|view| view.layout = Layout { offset: view.layout.offset, ..Layout::constant(&sizes) });
        for &Access { input, size, stride, text, ref index } in accesses.iter().filter(|_| !sizes.contains(&0)) {
            let [low, high] = index.range(&sizes);
            ensure!(
                low >= 0 && high < size as i64,
                Index,
                OP,
                "{text} runs from {low} to {high}, on an axis of input {input} that has the size {size}; pad that first"
            );
            let layout = &mut views[input].layout;
            layout.offset = layout.offset.wrapping_add_signed(index.constant as isize * stride);
            for iterator in (0..sizes.len()).filter(|&iterator| sizes[iterator] > 1) {
                layout.strides[iterator] += index.factors[iterator] as isize * stride;
            }
        }
        Ok(Self { views, parallel })
    }

    /// The views, if nothing is reduced.
    pub fn all_parallel(self) -> Result<Vec<Tensor>> {
        ensure!(
            self.views[0].rank() == self.parallel,
            Argument,
            OP,
            "the results do not list every iterator; reducing the others takes a combiner"
        );
        Ok(self.views)
    }
}

/// The indices of each of the lists in `[a, b], [], [c]`.
fn lists(text: &str) -> Option<Vec<Vec<&str>>> {
    let mut lists = Vec::new();
    for piece in text.trim().split_inclusive(']') {
        let piece = if lists.is_empty() { piece } else { piece.trim_start().strip_prefix(',')? };
        let list = piece.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
        lists.push(list.split(',').filter(|_| !list.is_empty()).map(str::trim).collect());
    }
    (!lists.is_empty()).then_some(lists)
}

/// Each iterator is as long as it can be. The indices that hold only it decide that, or else those
/// whose other iterators are known by then.
fn sizes(names: &[String], accesses: &[Access<'_>]) -> Result<Shape> {
    const UNKNOWN: usize = usize::MAX;
    let mut sizes = Shape::from_elem(UNKNOWN, names.len());
    let mut whole = sizes.clone();
    for &Access { input, size, text, ref index, .. } in accesses {
        if let Some(iterator) = index.iterator() {
            let known = std::mem::replace(&mut whole[iterator], size);
            ensure!(
                known == UNKNOWN || known == size,
                Shape,
                OP,
                "{text} has the size {size} in input {input}, and {known} before that"
            );
        }
    }
    while let Some(first) = sizes.iter().position(|&size| size == UNKNOWN) {
        let before = sizes.clone();
        let held: Shape = before.iter().map(|&size| if size == UNKNOWN { 1 } else { size }).collect();
        for Access { size, index, .. } in accesses {
            let mut open = (0..names.len()).filter(|&other| before[other] == UNKNOWN && index.factors[other] != 0);
            if let (Some(iterator), None) = (open.next(), open.next()) {
                let ([low, high], factor) = (index.range(&held), index.factors[iterator]);
                let room = if factor > 0 { (*size as i64 - 1).saturating_sub(high) } else { low };
                let longest = room.div_euclid(factor.abs()).clamp(-1, *size as i64) + 1;
                sizes[iterator] = sizes[iterator].min(longest as usize);
            }
        }
        let name = &names[first];
        ensure!(
            sizes != before,
            Shape,
            OP,
            "nothing gives the size of {name}; add an iota of that size, indexed [{name}]"
        );
    }
    Ok(sizes)
}

impl Affine {
    /// Reads a sum of products, and adds the iterators that are new to `names`.
    fn parse(text: &str, names: &mut Vec<String>) -> Option<Self> {
        let (mut affine, signed) = (Self::default(), text.replace('-', "+-"));
        for term in signed.split('+').skip(usize::from(text.starts_with('-'))) {
            let (term, mut value) = term.strip_prefix('-').map_or((term, 1i32), |rest| (rest, -1));
            let mut iterator = None;
            for word in term.split('*').map(str::trim) {
                if word.starts_with(|c: char| c.is_ascii_digit()) {
                    value = value.checked_mul(word.parse().ok()?)?;
                } else if iterator.is_none() && crate::custom::is_name(word) {
                    names.extend((!names.iter().any(|name| name == word)).then(|| word.to_owned()));
                    iterator = names.iter().position(|name| name == word);
                } else {
                    return None;
                }
            }
            *iterator.map_or(Some(&mut affine.constant), |iterator| affine.factors.get_mut(iterator))? +=
                i64::from(value);
        }
        Some(affine)
    }

    /// The iterator, if the index is nothing more.
    fn iterator(&self) -> Option<usize> {
        let (iterator, mut alone) = (self.factors.iter().position(|&factor| factor != 0)?, Self::default());
        alone.factors[iterator] = 1;
        (*self == alone).then_some(iterator)
    }

    /// Its least and greatest value.
    fn range(&self, sizes: &[usize]) -> [i64; 2] {
        let mut range = [self.constant; 2];
        for (&factor, &size) in self.factors.iter().zip(sizes) {
            let end = &mut range[usize::from(factor > 0)];
            *end = end.saturating_add(factor.saturating_mul(size.saturating_sub(1) as i64));
        }
        range
    }
}
