//! Matrix products.

use super::{args::ARITHMETIC, complex};
use crate::{
    Result, Tensor,
    error::{ensure, error},
    graph::{MatmulShape, Op},
    layout::{Shape, broadcast_shapes},
    tensor::check_shape,
};

impl Tensor {
    /// The matrix product over the last two axes; the others are a batch, and broadcast. A vector
    /// counts as one row on the left or one column on the right, and that axis is dropped again.
    ///
    /// Narrow floats are summed in float32. Views and widening casts of the operands cost nothing,
    /// so `x.matmul(&w.to_dtype(F32)?.t()?)` reads bfloat16 weights as they lie.
    pub fn matmul(&self, rhs: &Tensor) -> Result<Tensor> {
        const OP: &str = "matmul";
        self.ensure_alike(OP, rhs)?;
        let (a, b) = (self.shape(), rhs.shape());
        let refuse = |reason: String| error!(Shape, OP, "cannot multiply {a:?} by {b:?}: {reason}");
        ensure!(!a.is_empty() && !b.is_empty(), Shape, OP, "cannot multiply {a:?} by {b:?}: use mul for a scalar");
        let left = if a.len() == 1 { &self.reshaped(&[1, a[0]])? } else { self };
        let right = if b.len() == 1 { &rhs.reshaped(&[b[0], 1])? } else { rhs };
        let ((left_batch, [m, k]), (right_batch, [inner, n])) = (matrices(left), matrices(right));
        if k != inner {
            return Err(refuse(format!("the inner sizes {k} and {inner} differ")));
        }
        let batch = broadcast_shapes(left_batch, right_batch)
            .ok_or_else(|| refuse(format!("the batches {left_batch:?} and {right_batch:?} do not broadcast")))?;
        let mut shape = batch.clone();
        shape.extend([(a, m), (b, n)].into_iter().filter(|(operand, _)| operand.len() > 1).map(|(_, size)| size));
        check_shape(OP, &shape)?;
        left.compound(OP, ARITHMETIC, |left| match k {
            0 => self.device().zeros(&shape, left.dtype()),
            _ if left.dtype().is_complex() => complex::product(left, &right.widen()?, &shape),
            _ => product(left, &right.widen()?, &batch, &shape),
        })
    }

    /// `matmul` of vectors and matrices, with no batch.
    pub fn dot(&self, rhs: &Tensor) -> Result<Tensor> {
        let (a, b) = (self.shape(), rhs.shape());
        ensure!(
            a.len() <= 2 && b.len() <= 2,
            Shape,
            "dot",
            "{a:?} and {b:?} must be vectors or matrices; matmul takes batches"
        );
        self.matmul(rhs).map_err(|error| error.within("dot"))
    }

    /// `self @ weight.t() + bias`, for a `weight` of `[outputs, inputs]`.
    pub fn linear(&self, weight: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        self.compound_with("linear", ARITHMETIC, weight.into(), |x, weight| {
            let product = x.matmul(&weight.t()?)?;
            let Some(bias) = bias else { return Ok(product) };
            product.add(self.alike("linear", bias)?.widen()?.expand("linear", "the bias", product.shape())?)
        })
    }

    /// `beta * self + alpha * (a @ b)`. With a `beta` of 0, NaNs in `self` are ignored.
    pub fn addmm(&self, a: &Tensor, b: &Tensor, beta: f64, alpha: f64) -> Result<Tensor> {
        self.ensure_alike("addmm", a)?;
        self.compound_with("addmm", ARITHMETIC, b.into(), |x, b| {
            let product = a.widen()?.matmul(b)?.mul(alpha)?;
            let x = x.expand("addmm", "the tensor", product.shape())?;
            if beta == 0.0 { Ok(product) } else { product.add(x.mul(beta)?) }
        })
    }
}

/// The batch shape, and the rows and columns.
fn matrices(tensor: &Tensor) -> (&[usize], [usize; 2]) {
    let (batch, last) = tensor.shape().split_last_chunk().expect("vectors have been made matrices");
    (batch, *last)
}

/// Picks the form of the primitive that kernels serve best, and gives its result `shape`.
fn product(left: &Tensor, right: &Tensor, batch: &[usize], shape: &[usize]) -> Result<Tensor> {
    let ((_, [m, k]), (right_batch, [_, n])) = (matrices(left), matrices(right));
    let count = batch.iter().product();
    let (sizes, inputs) = if n == 1 && m > 1 {
        // A column has the elements of its transpose, so matrix times vector is vector times matrix.
        return product(&right.t()?, &left.t()?, batch, shape);
    } else if right_batch.iter().all(|&size| size == 1) {
        // One right operand for the whole batch: its rows are just more rows.
        (MatmulShape { batch: 1, m: count * m, n, k }, [left.clone(), right.clone()])
    } else {
        let expand = |operand: &Tensor, matrix: [usize; 2]| {
            operand.expand("matmul", "an operand", &batch.iter().copied().chain(matrix).collect::<Shape>())
        };
        (MatmulShape { batch: count, m, n, k }, [expand(left, [m, k])?, expand(right, [k, n])?])
    };
    let op = Op::Matmul(sizes);
    if left.device().backend().implements(&op, left.dtype()) {
        return Tensor::primitive(left.device(), op, inputs.into(), shape, left.dtype());
    }
    let [rows, columns] = [[sizes.batch, sizes.m, 1, k], [sizes.batch, 1, n, k]];
    let terms = inputs[0].reshaped(&rows)?.mul(inputs[1].t()?.reshaped(&columns)?)?;
    terms.sum(-1)?.reshaped(shape)
}
