//! Strings and byte strings. They stay on the host; the device holds only their numbers in a
//! dictionary, which is all that moving and comparing them takes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{
    DType, Device, Result, Tensor,
    dtype::Kind,
    error::{ensure, error},
    tensor::check_shape,
};

/// The distinct values that a tensor's numbers stand for.
pub(crate) type Dictionary = Arc<Vec<Arc<[u8]>>>;

/// Numbers values in the order of their first appearance.
#[derive(Default)]
struct Numbering<'a> {
    numbers: FxHashMap<&'a [u8], u32>,
    entries: Vec<Arc<[u8]>>,
}

impl<'a> Numbering<'a> {
    fn number(&mut self, value: &'a [u8]) -> u32 {
        *self.numbers.entry(value).or_insert_with(|| {
            self.entries.push(value.into());
            self.entries.len() as u32 - 1
        })
    }
}

impl Device {
    /// A string tensor of `shape` from its elements in row-major order.
    pub fn from_strings(&self, strings: &[impl AsRef<str>], shape: &[usize]) -> Result<Tensor> {
        self.text(
            "from_strings",
            &strings.iter().map(|string| string.as_ref().as_bytes()).collect::<Vec<_>>(),
            shape,
            DType::String,
        )
    }

    /// A bytes tensor of `shape` from its elements in row-major order.
    pub fn from_byte_strings(&self, strings: &[impl AsRef<[u8]>], shape: &[usize]) -> Result<Tensor> {
        self.text("from_byte_strings", &strings.iter().map(AsRef::as_ref).collect::<Vec<_>>(), shape, DType::Bytes)
    }

    pub(crate) fn text(&self, op: &'static str, values: &[&[u8]], shape: &[usize], dtype: DType) -> Result<Tensor> {
        check_shape(op, shape)?;
        let invalid = values.iter().position(|value| dtype == DType::String && str::from_utf8(value).is_err());
        ensure!(invalid.is_none(), Argument, op, "element {} is not UTF-8; use the dtype bytes", invalid.unwrap_or(0));
        ensure!(
            values.iter().all(|value| u32::try_from(value.len()).is_ok()),
            Limit,
            op,
            "an element is longer than 4 GiB"
        );
        let mut numbering = Numbering::default();
        let numbers: Vec<u32> = values.iter().map(|value| numbering.number(value)).collect();
        let mut numbers = self.from_slice(&numbers, shape).map_err(|error| error.within(op))?;
        numbers.dictionary = Some(Arc::new(numbering.entries));
        Ok(numbers.labelled(dtype))
    }
}

impl Tensor {
    /// The elements of a string tensor, in row-major order.
    pub fn read_strings(&self) -> impl Future<Output = Result<Vec<String>>> + Send + use<> {
        let dtype = self.dtype();
        let started = (dtype == DType::String).then(|| self.read_byte_strings());
        async move {
            let values = started.ok_or_else(|| error!(DType, "read", "the tensor is {dtype}, not string"))?.await?;
            Ok(values.iter().map(|value| String::from_utf8_lossy(value).into_owned()).collect())
        }
    }

    /// The bytes of each element of a string, bytes or raw tensor, in row-major order.
    pub fn read_byte_strings(&self) -> impl Future<Output = Result<Vec<Vec<u8>>>> + Send + use<> {
        let dtype = self.dtype();
        let elements = move |bytes: &[u8]| match dtype.kind() {
            Kind::Raw => Ok(bytes.chunks(dtype.bits() / 8).map(<[u8]>::to_vec).collect()),
            _ => split("read", bytes).map(|values| values.into_iter().map(<[u8]>::to_vec).collect()),
        };
        let started = (!dtype.is_numeric()).then(|| self.read_with(elements));
        async move {
            started.ok_or_else(|| error!(DType, "read", "the tensor is {dtype}, not string, bytes or raw"))?.await?
        }
    }
}

/// The byte form of the text with these numbers: each value after its length as a uint32.
pub(crate) fn join(dictionary: &[Arc<[u8]>], numbers: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &number in numbers.as_chunks().0 {
        // A read that is going to fail may bring any number.
        let value = dictionary.get(u32::from_le_bytes(number) as usize).map_or(&[][..], |value| value);
        bytes.extend((value.len() as u32).to_le_bytes());
        bytes.extend(value);
    }
    bytes
}

/// The values in the byte form of text.
pub(crate) fn split<'a>(op: &'static str, mut bytes: &'a [u8]) -> Result<Vec<&'a [u8]>> {
    let mut values = Vec::new();
    while !bytes.is_empty() {
        let next =
            bytes.split_first_chunk().and_then(|(&len, rest)| rest.split_at_checked(u32::from_le_bytes(len) as usize));
        let (value, rest) =
            next.ok_or_else(|| error!(Argument, op, "the data ends inside element {}", values.len()))?;
        values.push(value);
        bytes = rest;
    }
    Ok(values)
}

/// Renumbers the text among `tensors` to one dictionary, and gives that. The first keeps its numbers.
pub(crate) fn share_dictionary(tensors: &mut [Tensor]) -> Result<Option<Dictionary>> {
    let dictionaries: Vec<Option<Dictionary>> = tensors.iter().map(|tensor| tensor.dictionary.clone()).collect();
    let Some(first) = dictionaries.iter().flatten().next() else { return Ok(None) };
    if dictionaries.iter().flatten().all(|other| Arc::ptr_eq(first, other)) {
        return Ok(Some(Arc::clone(first)));
    }
    let mut numbering = Numbering::default();
    for (tensor, dictionary) in tensors.iter_mut().zip(&dictionaries) {
        let renumbered: Vec<u32> =
            dictionary.iter().flat_map(|entries| entries.iter()).map(|value| numbering.number(value)).collect();
        if !renumbered.iter().copied().eq(0..renumbered.len() as u32) {
            let table = tensor.device().from_slice(&renumbered, &[renumbered.len()])?;
            let numbers = Tensor::new(tensor.node.clone(), tensor.layout.clone());
            *tensor = table.index_select(0, &numbers)?.labelled(tensor.dtype);
        }
    }
    let shared = Some(Arc::new(numbering.entries));
    tensors
        .iter_mut()
        .filter(|tensor| tensor.dtype.kind() == Kind::Text)
        .for_each(|tensor| tensor.dictionary.clone_from(&shared));
    Ok(shared)
}
