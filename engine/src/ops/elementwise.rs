//! Selection, and the plumbing that every elementwise op is built on.

use super::{
    args::{BOOL, Domain, FLOAT, Operand},
    complex,
};
use crate::{
    DType, Result, Scalar, Tensor,
    error::error,
    graph::{Func, Inputs, Op},
    layout::broadcast_shapes,
    tensor::check_len,
    text,
};

impl Tensor {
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
                    (Scalar::Complex(..), _) | (_, Scalar::Complex(..)) => DType::Complex64,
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

    /// Replaces the elements with `value` where the bool `mask`, which broadcasts, is true.
    pub fn masked_fill(&self, mask: &Tensor, value: impl Into<Operand>) -> Result<Tensor> {
        const OP: &str = "masked_fill";
        mask.expand(OP, "the mask", self.shape())?
            .where_cond(self.alike(OP, value)?, self)
            .map_err(|error| error.within(OP))
    }

    /// Broadcasts the inputs against each other.
    pub(crate) fn broadcast<T: AsMut<[Tensor]>>(op: &'static str, mut inputs: T) -> Result<T> {
        let tensors = inputs.as_mut();
        let mut shape = tensors[0].layout.shape.clone();
        for tensor in &tensors[1..] {
            let other = tensor.shape();
            shape = broadcast_shapes(&shape, other).ok_or_else(|| {
                error!(Shape, op, "the shapes {shape:?} and {other:?} do not broadcast: counted from the last, sizes must be equal or 1")
            })?;
        }
        if tensors.len() > 1 {
            check_len(op, &shape)?;
        }
        for tensor in tensors.iter_mut().filter(|tensor| tensor.layout.shape != shape) {
            tensor.layout = tensor.layout.broadcast(&shape).expect("the shape is the inputs' broadcast");
        }
        Ok(inputs)
    }

    /// Applies `func` to the inputs, broadcast against each other.
    pub(super) fn map(
        op: &'static str,
        func: Func,
        inputs: impl IntoIterator<Item = Tensor>,
        dtype: DType,
    ) -> Result<Tensor> {
        let mut inputs = Tensor::broadcast(op, inputs.into_iter().collect::<Inputs>())?;
        match func {
            _ if !inputs[0].dtype().has_cells() || func == Func::Cast => {
                let (device, shape) = (inputs[0].device().clone(), inputs[0].layout.shape.clone());
                Tensor::primitive(&device, Op::Map(func), inputs, &shape, dtype)
            }
            Func::Eq | Func::Ne => {
                text::share_dictionary(&mut inputs)?;
                let cells = Tensor::map(op, func, inputs.iter().map(Tensor::cells), dtype)?;
                if func == Func::Eq { cells.all(-1) } else { cells.any(-1) }
            }
            _ => complex::apply(func, &inputs),
        }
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
    pub(crate) fn widen(&self) -> Result<Tensor> {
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

    /// [`compound`](Self::compound) with a second operand.
    pub(super) fn compound_with(
        &self,
        op: &'static str,
        domain: Domain,
        other: Operand,
        steps: impl FnOnce(&Tensor, &Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.compound(op, domain, |x| steps(x, &self.alike(op, other)?.widen()?))
    }

    pub(super) fn float_op(&self, op: &'static str, steps: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
        self.compound(op, FLOAT, steps)
    }
}
