//! Brings a tensor's elements to the host.

use futures_channel::oneshot;
use futures_util::future::BoxFuture;

use crate::{
    Device, Element, Result, Scalar, Tensor, backend::Sink, cpu::codec, dtype::Kind, error::error, graph, text,
};

impl Tensor {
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

    /// The elements in row-major order, in the form that [`Device::from_bytes`] takes.
    pub fn read_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.read_with(<[u8]>::to_vec)
    }

    /// The elements in row-major order, for any numeric dtype.
    pub fn read_scalars(&self) -> impl Future<Output = Result<Vec<Scalar>>> + Send + use<> {
        let (dtype, len) = (self.dtype(), self.len());
        let started = dtype.is_numeric().then(|| self.read_with(move |bytes| codec::scalars(dtype, len, bytes)));
        async move { started.ok_or_else(|| error!(DType, "read", "{dtype} holds no numbers; read its byte strings"))?.await }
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

    fn start_read(&self, sink: Sink) -> Result<BoxFuture<'static, Result<()>>> {
        if self.is_empty() {
            sink(&[]);
            return Ok(Box::pin(async { Ok(()) }));
        }
        let starts_on_word = (self.layout.offset as u64 * self.dtype.bits() as u64).is_multiple_of(32);
        // Of a tensor that is still to be computed, only the part that is read has to be.
        let is_there = self.is_whole() || self.layout.is_dense() && starts_on_word && !self.node.is_pending();
        let cells = if is_there { self.cells() } else { self.contiguous()?.cells() };
        graph::evaluate("read", self.device(), &[&cells.node])?;
        let value = cells.node.value().expect("an evaluated node that is held has a value");
        self.device().counters().readbacks.add(1);
        let start = cells.layout.offset;
        Ok(self.device().backend().read(value, cells.dtype, start..start + cells.len(), self.finishing(sink)))
    }

    /// Puts what turns the bytes of the cells into those of the elements before `sink`.
    fn finishing(&self, sink: Sink) -> Sink {
        let spare_bits = self.len() % 8 * self.dtype.bits() % 8;
        if self.dtype.kind() == Kind::Text {
            let dictionary = self.dictionary.clone().unwrap_or_default();
            Box::new(move |numbers| sink(&text::join(&dictionary, numbers)))
        } else if spare_bits > 0 {
            // The rest of the last byte is whatever followed in the buffer.
            Box::new(move |bytes| {
                let mut bytes = bytes.to_vec();
                bytes.last_mut().into_iter().for_each(|last| *last &= (1 << spare_bits) - 1);
                sink(&bytes);
            })
        } else {
            sink
        }
    }

    /// The tensor on `device`, copied through the host unless it is there already.
    pub fn transfer(&self, device: &Device) -> impl Future<Output = Result<Tensor>> + Send + use<> {
        let (source, device) = (self.clone(), device.clone());
        let bytes = (source.device() != &device).then(|| source.read_bytes());
        async move {
            match bytes {
                Some(bytes) => device
                    .from_bytes(&bytes.await?, source.shape(), source.dtype())
                    .map(|moved| moved.without_gradient("to_device", &[&source])),
                None => Ok(source),
            }
        }
    }
}
