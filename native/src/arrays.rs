//! Conversions to and from the arrays of `ndarray`.

use ndarray::{Array, ArrayRef, Dimension, IxDyn};

use crate::{Device, Element, Error, ErrorKind, Result, Tensor, TensorExt};

/// Makes tensors from arrays.
pub trait FromNdarray {
    /// A tensor with the shape and elements of an array or a view, whatever its strides.
    #[expect(clippy::wrong_self_convention, reason = "named as from_slice and from_bytes are")]
    fn from_ndarray<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Tensor>;
}

impl FromNdarray for Device {
    fn from_ndarray<T: Element, D: Dimension>(&self, array: &ArrayRef<T, D>) -> Result<Tensor> {
        // A broadcast view may stand for more elements than there is memory. Zeros take none.
        let refused = |error: Error| Error::new(error.kind(), "from_ndarray", error.message());
        self.zeros(array.shape(), T::DTYPE).map_err(refused)?;
        let standard = array.as_standard_layout();
        self.from_slice(standard.as_slice().expect("the layout is the standard one"), array.shape())
    }
}

/// Reads tensors into arrays.
pub trait ToNdarray {
    /// The elements as an array. `T` has to match the dtype, and `D` the rank.
    fn to_ndarray<T: Element, D: Dimension>(&self) -> Result<Array<T, D>>;
}

impl ToNdarray for Tensor {
    fn to_ndarray<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        let shape = D::from_dimension(&IxDyn(self.shape())).ok_or_else(|| {
            let (shape, axes) = (self.shape(), D::NDIM.unwrap_or_default());
            let message =
                format!("a tensor of {shape:?} is not an array of {axes} axes; reshape it, or ask for an ArrayD");
            Error::new(ErrorKind::Shape, "to_ndarray", message)
        })?;
        Ok(Array::from_shape_vec(shape, self.to_vec()?).expect("a tensor has the elements of its shape"))
    }
}
