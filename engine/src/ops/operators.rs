//! `+`, `-`, `*` and `/` on tensors. Like the methods that they call, they give a `Result`.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{Operand, Result, Tensor};

macro_rules! operators {
    ($($trait:ident $method:ident $flipped:ident,)*) => {$(
        operators!(@tensor $trait $method $flipped Tensor);
        operators!(@tensor $trait $method $flipped &Tensor);
    )*};
    (@tensor $trait:ident $method:ident $flipped:ident $tensor:ty) => {
        impl<Rhs: Into<Operand>> $trait<Rhs> for $tensor {
            type Output = Result<Tensor>;

            fn $method(self, rhs: Rhs) -> Result<Tensor> {
                Tensor::$method(&self, rhs)
            }
        }

        /// Lets `a * b + c` do with one `?`.
        impl $trait<$tensor> for Result<Tensor> {
            type Output = Result<Tensor>;

            fn $method(self, rhs: $tensor) -> Result<Tensor> {
                Tensor::$method(&self?, rhs)
            }
        }

        operators!(@scalar $trait $method $flipped $tensor, f64);
        operators!(@scalar $trait $method $flipped $tensor, i32);
    };
    (@scalar $trait:ident $method:ident $flipped:ident $tensor:ty, $scalar:ty) => {
        impl $trait<$tensor> for $scalar {
            type Output = Result<Tensor>;

            fn $method(self, rhs: $tensor) -> Result<Tensor> {
                Tensor::$flipped(&rhs, self)
            }
        }
    };
}

operators! {
    Add add add,
    Sub sub rsub,
    Mul mul mul,
    Div div rdiv,
}

impl Neg for &Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        Tensor::neg(self)
    }
}

impl Neg for Tensor {
    type Output = Result<Tensor>;

    fn neg(self) -> Result<Tensor> {
        Tensor::neg(&self)
    }
}
