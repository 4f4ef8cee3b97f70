//! The tensor handle.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
};

use crate::{
    DType, Device, Result,
    autodiff::{self, Marks},
    cells,
    error::ensure,
    graph::{self, Inputs, Node, Op},
    layout::Layout,
    text::Dictionary,
};

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 8;

/// The most elements that a tensor can have: kernels index with 32 bits.
pub const MAX_LEN: usize = i32::MAX as usize;

/// An immutable n-dimensional array on a [`Device`]. Cloning copies no data.
///
/// An op checks its operands at once and computes nothing. The work is fused and run when a result
/// is read or [evaluated](Tensor::eval).
// One pointer, so that a `Result<Tensor>` is moved and dropped in a few instructions: most of an op's
// code is that. It is a `Box` and not an `Arc` because evaluation counts a node's handles.
#[derive(Clone)]
pub struct Tensor(Box<Parts>);

/// The fields of a [`Tensor`].
#[doc(hidden)]
#[derive(Clone)]
pub struct Parts {
    pub(crate) node: Arc<Node>,
    pub(crate) layout: Layout,
    /// The node's dtype, or one that is made of [`cells`] of it.
    pub(crate) dtype: DType,
    pub(crate) dictionary: Option<Dictionary>,
    pub(crate) marks: Marks,
}

#[doc(hidden)]
impl Deref for Tensor {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

#[doc(hidden)]
impl DerefMut for Tensor {
    fn deref_mut(&mut self) -> &mut Parts {
        &mut self.0
    }
}

impl Tensor {
    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The device that holds the tensor.
    pub fn device(&self) -> &Device {
        &self.node.device
    }

    /// Computes and stores the tensor now, where that has not happened yet, and returns it.
    /// A GPU queues the work and returns at once.
    pub fn eval(&self) -> Result<Tensor> {
        graph::evaluate("eval", self.device(), &[&self.node])?;
        Ok(self.clone())
    }

    /// A node of a dtype that backends know, through a layout.
    pub(crate) fn new(node: Arc<Node>, layout: Layout) -> Tensor {
        Tensor(Box::new(Parts { dtype: node.dtype, node, layout, dictionary: None, marks: Marks::default() }))
    }

    /// The same cells, as elements of `dtype`.
    pub(crate) fn labelled(mut self, dtype: DType) -> Tensor {
        self.dtype = dtype;
        self
    }

    /// The same layout over another node.
    pub(crate) fn with_node(mut self, node: Arc<Node>) -> Tensor {
        self.node = node;
        self
    }

    pub(crate) fn into_node(self) -> Arc<Node> {
        self.0.node
    }

    /// Adds a primitive to the graph. An empty result never gets there, so no backend meets one.
    pub(crate) fn primitive(device: &Device, op: Op, inputs: Inputs, shape: &[usize], dtype: DType) -> Result<Tensor> {
        if shape.contains(&0) {
            return Ok(Tensor::new(Node::scalar(device, dtype.cells().0, 0), Layout::constant(shape)).labelled(dtype));
        }
        if dtype.has_cells() {
            return cells::primitive(device, op, inputs, shape, dtype);
        }
        let layout = Layout::dense(shape);
        let watched = inputs.iter().any(|input| input.marks.is_watched()).then(|| (op.clone(), inputs.to_vec()));
        let tensor = Tensor::new(Node::pending(device, dtype, layout.len(), op, inputs), layout);
        if tensor.node.is_overdue() {
            tensor.eval()?;
        }
        match watched {
            Some((op, inputs)) => autodiff::note_primitive(op, inputs, tensor),
            None => Ok(tensor),
        }
    }

    /// The same node through another layout.
    pub(crate) fn view(&self, layout: Layout) -> Tensor {
        let (node, dictionary) = (Arc::clone(&self.node), self.dictionary.clone());
        Tensor(Box::new(Parts { node, layout, dtype: self.dtype, dictionary, marks: self.marks.clone() }))
    }

    /// Whether the tensor is its node, element for element.
    pub(crate) fn is_whole(&self) -> bool {
        self.layout.is_dense() && self.len() * self.dtype.cells().1 == self.node.len
    }
}

/// Checks that a tensor of this shape can exist.
pub(crate) fn check_shape(op: &'static str, shape: &[usize]) -> Result<()> {
    let rank = shape.len();
    ensure!(rank <= MAX_RANK, Limit, op, "the shape {shape:?} has {rank} axes; the limit is {MAX_RANK}");
    check_len(op, shape)
}

/// The part of [`check_shape`] that holds inside ops too, where a shape may have more axes.
pub(crate) fn check_len(op: &'static str, shape: &[usize]) -> Result<()> {
    // Sizes of 0 are passed over, so that the other axes of an empty tensor cannot overflow either.
    let len = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size.max(1)));
    ensure!(
        len.is_some_and(|len| len <= MAX_LEN),
        Limit,
        op,
        "the shape {shape:?} is too large; the limit is {MAX_LEN} elements"
    );
    Ok(())
}
