//! Prints tensors as NumPy does: nested rows, aligned, with the middle of long axes left out.

use std::fmt;

use futures_util::future::Either;

use crate::{DType, Result, Scalar, Tensor};

/// A tensor with more elements than this shows only the ends of each axis.
const SHOWN_IN_FULL: usize = 1000;
/// How many positions of each end are shown.
const EDGE: usize = 3;
/// No float has more decimals than this.
const MAX_DECIMALS: usize = 1074;

impl Tensor {
    /// The text that `Display` prints, with `precision` decimals if given. Only the elements that
    /// it shows are read.
    pub fn render(&self, precision: Option<usize>) -> impl Future<Output = Result<String>> + Send + use<> {
        let is_cut: Vec<bool> =
            self.shape().iter().map(|&size| self.len() > SHOWN_IN_FULL && size > 2 * EDGE).collect();
        let started = self
            .ends(&is_cut)
            .map(|shown| (texts(&shown, precision.map(|decimals| decimals.min(MAX_DECIMALS))), shown));
        let summary = format!("{} {:?}", self.dtype(), self.shape());
        async move {
            let (values, shown) = started?;
            let texts = values.await?;
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0);
            let cells: Vec<String> = texts.iter().map(|text| " ".repeat(width - text.chars().count()) + text).collect();
            let mut text = String::new();
            nest(&mut text, &cells, shown.shape(), &is_cut, 0);
            Ok(format!("{text}\n{summary}"))
        }
    }

    fn ends(&self, is_cut: &[bool]) -> Result<Tensor> {
        let edge = EDGE as isize;
        (0..).zip(is_cut).filter(|(_, is_cut)| **is_cut).try_fold(self.clone(), |tensor, (axis, _)| {
            Tensor::concat(&[&tensor.slice(axis, ..edge)?, &tensor.slice(axis, -edge..)?], axis)
        })
    }
}

/// Reads the elements, each as text.
fn texts(tensor: &Tensor, precision: Option<usize>) -> impl Future<Output = Result<Vec<String>>> + Send + use<> {
    let dtype = tensor.dtype();
    if dtype.is_numeric() {
        let values = tensor.read_scalars();
        return Either::Left(async move { Ok(numbers(&values.await?, precision)) });
    }
    let quoted = move |bytes: Vec<u8>| match dtype {
        DType::String => format!("{:?}", String::from_utf8_lossy(&bytes)),
        DType::Bytes => format!("b\"{}\"", bytes.escape_ascii()),
        _ => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    };
    let values = tensor.read_byte_strings();
    Either::Right(async move { Ok(values.await?.into_iter().map(quoted).collect()) })
}

/// Formats the values alike.
fn numbers(values: &[Scalar], precision: Option<usize>) -> Vec<String> {
    let magnitudes = || {
        values
            .iter()
            .flat_map(|value| value.parts())
            .map(|part| part.to_f64().abs())
            .filter(|&size| size.is_finite() && size > 0.0)
    };
    let scientific = magnitudes().any(|value| !(1e-4..1e8).contains(&value));
    let decimals =
        precision.unwrap_or(if scientific || magnitudes().any(|value| value.fract() != 0.0) { 4 } else { 1 });
    let float = |value: f64| if scientific { format!("{value:.decimals$e}") } else { format!("{value:.decimals$}") };
    let text = |value: &Scalar| match *value {
        Scalar::Float(value) => float(value),
        Scalar::Complex(real, imag) => {
            format!("{}{}{}i", float(real), if imag.is_sign_negative() { '-' } else { '+' }, float(imag.abs()))
        }
        exact => exact.to_string(),
    };
    values.iter().map(text).collect()
}

fn nest(text: &mut String, cells: &[String], shape: &[usize], is_cut: &[bool], axis: usize) {
    if cells.is_empty() {
        return text.push_str("[]");
    }
    let Some(&size) = shape.get(axis) else { return text.push_str(&cells[0]) };
    let separator = match shape.len() - axis - 1 {
        0 => ", ".to_owned(),
        inner => format!(",{}{}", "\n".repeat(inner), " ".repeat(axis + 1)),
    };
    text.push('[');
    for (position, part) in cells.chunks(cells.len() / size).enumerate() {
        if position > 0 {
            text.push_str(&separator);
        }
        if position == EDGE && is_cut[axis] {
            text.push_str("...");
            text.push_str(&separator);
        }
        nest(text, part, shape, is_cut, axis + 1);
    }
    text.push(']');
}

/// Reads and prints the values, then the dtype and shape. A failed read prints its error in their
/// place. A browser cannot wait for its GPU here, so there use [`Tensor::render`].
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.render(f.precision());
        #[cfg(not(target_family = "wasm"))]
        let text = Some(pollster::block_on(text));
        #[cfg(target_family = "wasm")]
        let text = futures_util::FutureExt::now_or_never(text);
        match text {
            Some(Ok(text)) => f.write_str(&text),
            Some(Err(error)) => write!(f, "{self:?}: {error}"),
            None => write!(f, "{self:?}"),
        }
    }
}

/// Prints the dtype and shape, and reads nothing.
impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({} {:?})", self.dtype(), self.shape())
    }
}
