//! The tensor handle: what it is, and how its data gets out.

use std::sync::Arc;

use futures_channel::oneshot;

use crate::{
    DType, Device, Element, Result, Scalar,
    cpu::codec,
    error::{ensure, error},
    graph::{self, Inputs, Node, Op},
    layout::Layout,
};

/// The most axes that a tensor can have.
pub const MAX_RANK: usize = 8;

/// The most elements that a tensor can have: kernels index with 32 bits.
pub const MAX_LEN: usize = i32::MAX as usize;

/// A chain of pending ops this long is evaluated, which bounds the memory of the graph.
const MAX_PENDING_DEPTH: usize = 4096;

/// An immutable n-dimensional array on a [`Device`]. Cloning copies no data.
///
/// An op checks its operands at once and computes nothing. The work is fused and run when a result
/// is read or [evaluated](Tensor::eval).
#[derive(Clone)]
pub struct Tensor {
    pub(crate) node: Arc<Node>,
    pub(crate) layout: Layout,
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
        self.node.dtype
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

    /// The elements in row-major order. `T` has to match the dtype.
    ///
    /// Like every read, this queues its work before it returns, and the future holds no borrow.
    /// Outside a browser, polling the future waits for the GPU.
    pub fn read<T: Element>(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let (dtype, wanted) = (self.dtype(), T::DTYPE);
        let started = (dtype == wanted)
            .then(|| self.read_with(T::from_bytes))
            .ok_or_else(|| error!(DType, "read", "the tensor is {dtype}, not {wanted}; convert it with to_dtype"));
        async { started?.await }
    }

    /// The elements in row-major order, as little-endian bytes.
    pub fn read_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.read_with(<[u8]>::to_vec)
    }

    /// The elements in row-major order, whatever the dtype.
    pub fn read_scalars(&self) -> impl Future<Output = Result<Vec<Scalar>>> + Send + use<> {
        let dtype = self.dtype();
        self.read_with(move |bytes| codec::scalars(dtype, bytes))
    }

    /// Lends the bytes that [`read_bytes`](Self::read_bytes) gives to `convert`, which saves a copy.
    pub fn read_with<R, F>(&self, convert: F) -> impl Future<Output = Result<R>> + Send + use<R, F>
    where
        R: Send + 'static,
        F: FnOnce(&[u8]) -> R + Send + 'static,
    {
        let (sender, receiver) = oneshot::channel();
        let started = self.start_read(Box::new(move |bytes| drop(sender.send(convert(bytes)))));
        async {
            started?.await?;
            Ok(receiver.await.expect("a read that succeeds calls its sink"))
        }
    }

    fn start_read(&self, sink: crate::backend::Sink) -> Result<futures_util::future::BoxFuture<'static, Result<()>>> {
        if self.is_empty() {
            sink(&[]);
            return Ok(Box::pin(async { Ok(()) }));
        }
        let dtype = self.dtype();
        let copies_directly =
            self.layout.is_dense() && (self.layout.offset as u64 * dtype.bits() as u64).is_multiple_of(32);
        let dense = if copies_directly { self.clone() } else { self.contiguous()? };
        graph::evaluate("read", self.device(), &[&dense.node])?;
        let value = dense.node.value().expect("an evaluated node that is held has a value");
        self.device().counters().readbacks.add(1);
        Ok(self.device().backend().read(value, dtype.bytes(dense.layout.offset), dtype.bytes(self.len()), sink))
    }

    /// The tensor on `device`, copied through the host unless it is there already.
    pub fn transfer(&self, device: &Device) -> impl Future<Output = Result<Tensor>> + Send + use<> {
        let (source, device) = (self.clone(), device.clone());
        let bytes = (source.device() != &device).then(|| source.read_bytes());
        async move {
            match bytes {
                Some(bytes) => device.from_bytes(&bytes.await?, source.shape(), source.dtype()),
                None => Ok(source),
            }
        }
    }

    /// Adds a primitive to the graph. An empty result never gets there, so no backend meets one.
    pub(crate) fn primitive(device: &Device, op: Op, inputs: Inputs, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let layout = Layout::dense(shape);
        if shape.contains(&0) {
            return Ok(Tensor { node: Node::scalar(device, dtype, 0), layout: Layout::constant(shape) });
        }
        let tensor = Tensor { node: Node::pending(device, dtype, layout.len(), op, inputs), layout };
        if !tensor.node.traced && tensor.node.depth() >= MAX_PENDING_DEPTH {
            tensor.eval()?;
        }
        Ok(tensor)
    }

    /// The same node through another layout.
    pub(crate) fn view(&self, layout: Layout) -> Tensor {
        Tensor { node: Arc::clone(&self.node), layout }
    }

    /// Whether the tensor is its node, element for element.
    pub(crate) fn is_whole(&self) -> bool {
        self.layout.is_dense() && self.len() == self.node.len
    }
}

/// Checks that a tensor of this shape can exist.
pub(crate) fn check_shape(op: &'static str, shape: &[usize]) -> Result<()> {
    let rank = shape.len();
    ensure!(rank <= MAX_RANK, Limit, op, "the shape {shape:?} has {rank} axes; the limit is {MAX_RANK}");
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
