//! Tensors whose axes go by letters, and the equations that give them those.

use crate::{
    MAX_RANK, Result, Tensor,
    error::{ensure, error},
    layout::{Layout, Shape},
};

/// The names of axes: ASCII letters, or for those of an ellipsis the last numbers below [`MAX_RANK`].
pub(super) type Labels = Vec<u8>;

/// A bit for each label.
pub(super) type Set = u128;

pub(super) fn set_of(labels: &[u8]) -> Set {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// Those of `labels` that are in `set`, in their order.
pub(super) fn among(labels: &[u8], set: Set) -> Labels {
    labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
}

pub(super) fn are_distinct(labels: &[u8]) -> bool {
    set_of(labels).count_ones() as usize == labels.len()
}

/// A tensor with a label for each axis.
pub(super) struct Labelled {
    pub tensor: Tensor,
    pub labels: Labels,
}

impl Labelled {
    pub fn set(&self) -> Set {
        set_of(&self.labels)
    }

    /// The size and stride along `label`. Axes that share it give their diagonal, and none an axis of size 1.
    fn axis(&self, label: u8) -> (usize, isize) {
        let named = self.tensor.layout.axes().zip(&self.labels).filter(|(_, own)| **own == label);
        named.fold((1, 0), |(_, step), ((size, stride), _)| (size, step + stride))
    }

    pub fn size(&self, label: u8) -> usize {
        self.axis(label).0
    }

    pub fn sizes(&self, labels: &[u8]) -> Shape {
        labels.iter().map(|&label| self.size(label)).collect()
    }

    /// A view with an axis for each of `labels`, which include all its own of a size other than 1.
    pub fn along(&self, labels: &[u8]) -> Tensor {
        self.tensor.view(Layout::from_axes(labels.iter().map(|&label| self.axis(label)), self.tensor.layout.offset))
    }

    /// The tensor with one axis for each group of labels.
    pub fn merged(&self, groups: &[&[u8]]) -> Result<Tensor> {
        let shape: Shape = groups.iter().map(|group| self.sizes(group).iter().product()).collect();
        self.along(&groups.concat()).reshaped(&shape)
    }

    /// A view with each label once, from the largest stride down, and with no axis of size 1.
    pub fn in_memory_order(&self) -> Self {
        let mut labels = Labels::new();
        for &label in &self.labels {
            let (size, stride) = self.axis(label);
            if size != 1 && !labels.contains(&label) {
                labels.insert(labels.partition_point(|&outer| self.axis(outer).1.abs() >= stride.abs()), label);
            }
        }
        Self { tensor: self.along(&labels), labels }
    }
}

/// The operands of an equation such as `"...ij,jk->...ik"`, and the labels of its result.
pub(super) fn parse(op: &'static str, equation: &str, operands: &[&Tensor]) -> Result<(Vec<Labelled>, Labels)> {
    let (left, right) = equation.split_once("->").map_or((equation, None), |(left, right)| (left, Some(right)));
    let (named, given) = (left.split(',').count(), operands.len());
    ensure!(named == given, Argument, op, "{equation:?} is for {named} operands, not {given}");
    let (mut terms, mut seen, mut repeated) = (Vec::new(), 0, 0);
    for (part, &tensor) in left.split(',').zip(operands) {
        let shape = tensor.shape();
        let labels = labels(part, shape.len())
            .ok_or_else(|| error!(Shape, op, "{part:?} must have a letter for each axis of {shape:?}, or one ..."))?;
        for label in &labels {
            repeated |= seen & 1 << label;
            seen |= 1 << label;
        }
        terms.push(Labelled { tensor: tensor.clone(), labels });
    }
    let (hidden, all): (Set, Labels) = (seen & ((1 << MAX_RANK) - 1), (0..=b'z').collect());
    let Some(right) = right else { return Ok((terms, among(&all, hidden | seen & !repeated))) };
    let rank = right.bytes().filter(u8::is_ascii_alphabetic).count() + hidden.count_ones() as usize;
    let output = labels(right, rank).filter(|output| are_distinct(output) && set_of(output) & !seen == 0);
    let refuse = || {
        error!(Argument, op, "the result of {equation:?} must keep any ..., and name the operands' axes at most once")
    };
    Ok((terms, output.ok_or_else(refuse)?))
}

/// The labels that one part of an equation gives to `rank` axes, if it fits them.
fn labels(part: &str, rank: usize) -> Option<Labels> {
    let ellipsis = part.split_once("...");
    let (before, after) = ellipsis.unwrap_or((part, ""));
    let letters = |text: &str| text.bytes().filter(|&byte| byte != b' ').collect::<Labels>();
    let (mut labels, after) = (letters(before), letters(after));
    let hidden = rank.checked_sub(labels.len() + after.len())?;
    let fits = labels.iter().chain(&after).all(u8::is_ascii_alphabetic) && (hidden == 0 || ellipsis.is_some());
    labels.extend((MAX_RANK - hidden) as u8..MAX_RANK as u8);
    fits.then(|| [labels, after].concat())
}
