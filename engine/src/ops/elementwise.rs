//! Casts and selection, and the plumbing that every elementwise op is built on.

use super::args::{BOOL, Domain, FLOAT, Operand};
use crate::{
    DType, Result, Scalar, Tensor,
    error::error,
    graph::{Func, Inputs, Op},
    layout::broadcast_shapes,
    tensor::check_shape,
};

impl Tensor {
    /// Converts the elements to `dtype`.
    ///
    /// Floats round once, to the nearest even value. A float becomes an integer by truncation,
    /// saturating at the ends and with NaN giving 0. Integers wrap. Anything but zero is true.
    pub fn to_dtype(&self, dtype: DType) -> Result<Tensor> {
        if dtype == self.dtype() {
            return Ok(self.clone());
        }
        Tensor::map("to_dtype", Func::Cast, [self.clone()], dtype)
    }

    /// Picks from `on_true` where this bool tensor is true, and from `on_false` elsewhere.
    /// Two scalars give float32 if either is a float, and int32 or bool otherwise.
    pub fn where_cond(&self, on_true: impl Into<Operand>, on_false: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "where_cond";
        self.ensure_dtype(OP, BOOL)?;
        let (on_true, on_false) = match (on_true.into(), on_false.into()) {
            (Operand::Tensor(a), b) => (a.clone(), a.alike(OP, b)?),
            (a, Operand::Tensor(b)) => (b.alike(OP, a)?, b),
            (Operand::Scalar(a), Operand::Scalar(b)) => {
                let dtype = match (a, b) {
                    (Scalar::Float(_), _) | (_, Scalar::Float(_)) => DType::F32,
                    (Scalar::Bool(_), Scalar::Bool(_)) => DType::Bool,
                    _ => DType::I32,
                };
                (self.device().scalar(OP, a, dtype)?, self.device().scalar(OP, b, dtype)?)
            }
        };
        self.device().ensure_owns(OP, &on_true)?;
        let dtype = on_true.dtype();
        Tensor::map(OP, Func::Select, [self.clone(), on_true, on_false], dtype)
    }

    /// Applies `func` to the inputs, broadcast against each other.
    pub(super) fn map(
        op: &'static str,
        func: Func,
        inputs: impl IntoIterator<Item = Tensor>,
        dtype: DType,
    ) -> Result<Tensor> {
        let mut inputs: Inputs = inputs.into_iter().collect();
        let mut shape = inputs[0].layout.shape.clone();
        for input in &inputs[1..] {
            shape = broadcast_shapes(&shape, input.shape()).ok_or_else(|| {
                error!(
                    Shape,
                    op,
                    "the shapes {shape:?} and {:?} do not broadcast: counted from the last, sizes must be equal or 1",
                    input.shape()
                )
            })?;
        }
        if inputs.len() > 1 {
            check_shape(op, &shape)?;
        }
        for input in inputs.iter_mut().filter(|input| input.layout.shape != shape) {
            input.layout = input.layout.broadcast(&shape).expect("the shape is the inputs' broadcast");
        }
        let device = inputs[0].device().clone();
        Tensor::primitive(&device, Op::Map(func), inputs, &shape, dtype)
    }

    pub(super) fn unary(&self, op: &'static str, domain: Domain, func: Func) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        Tensor::map(op, func, [self.clone()], self.dtype())
    }

    pub(super) fn binary(&self, op: &'static str, domain: Domain, func: Func, rhs: Operand) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        Tensor::combine(op, func, self.clone(), self.alike(op, rhs)?)
    }

    /// [`binary`](Self::binary) with this tensor on the right.
    pub(super) fn flipped(&self, op: &'static str, domain: Domain, func: Func, lhs: Operand) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        Tensor::combine(op, func, self.alike(op, lhs)?, self.clone())
    }

    fn combine(op: &'static str, func: Func, lhs: Tensor, rhs: Tensor) -> Result<Tensor> {
        let dtype = if func.compares() { DType::Bool } else { lhs.dtype() };
        Tensor::map(op, func, [lhs, rhs], dtype)
    }

    /// The tensor in its compute type.
    pub(super) fn widen(&self) -> Result<Tensor> {
        self.to_dtype(self.dtype().compute())
    }

    /// An op of several steps: works in the compute type, rounds once at the end, and takes the
    /// blame for any error inside.
    pub(super) fn compound(
        &self,
        op: &'static str,
        domain: Domain,
        steps: impl FnOnce(&Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.ensure_dtype(op, domain)?;
        steps(&self.widen()?).and_then(|result| result.to_dtype(self.dtype())).map_err(|error| error.within(op))
    }

    pub(super) fn float_op(&self, op: &'static str, steps: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        self.compound(op, FLOAT, steps)
    }
}
