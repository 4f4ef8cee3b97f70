//! A row of the op table.

use super::{
    Case, Data,
    Fill::{self, Unit, Whole},
    Tolerance,
};
use crate::{DType, Result, Tensor};

/// An input of an op.
#[derive(Clone, Copy)]
pub(super) enum Input {
    /// Of the dtype under test.
    Value(&'static [usize], Fill),
    /// Of this dtype, whichever is under test.
    Fixed(&'static [usize], DType, Fill),
    /// Int32s from the first bound up to the second.
    Index(&'static [usize], i32, i32),
    Mask(&'static [usize]),
}
use Input::{Fixed, Index, Mask, Value};

/// An op with the shapes of its inputs.
#[derive(Clone, Copy)]
pub struct OpCase {
    /// The op's name, and what is special about this use of it.
    pub name: &'static str,
    /// The file that lists it, whose name its oracle's formulas and fixture share.
    pub family: &'static str,
    /// How closely results have to agree.
    pub tolerance: Tolerance,
    pub(super) takes: fn(DType) -> bool,
    pub(super) inputs: &'static [Input],
    pub(super) run: fn(&[Tensor]) -> Result<Tensor>,
}

impl OpCase {
    /// The dtypes that the op takes, with one raw dtype for all of those.
    pub fn dtypes(&self) -> Vec<DType> {
        DType::ALL.iter().copied().chain([DType::Raw(3)]).filter(|&dtype| (self.takes)(dtype)).collect()
    }

    /// Draws the inputs, either dense or as `views`.
    pub fn inputs(&self, data: &mut Data, dtype: DType, views: bool) -> Result<Vec<Tensor>> {
        let draw = |input: &Input| {
            let (shape, dtype, fill) = match *input {
                Value(shape, fill) => (shape, dtype, fill),
                Fixed(shape, dtype, fill) => (shape, dtype, fill),
                Index(shape, low, high) => (shape, DType::I32, Whole(low, high)),
                Mask(shape) => (shape, DType::Bool, Unit),
            };
            if views { data.view(shape, dtype, fill) } else { data.tensor(shape, dtype, fill) }
        };
        self.inputs.iter().map(draw).collect()
    }

    /// Applies the op.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Tensor> {
        (self.run)(inputs)
    }

    pub(super) fn case(self, dtype: DType, views: bool) -> Case {
        let name = format!("op/{}/{dtype}{}", self.name, if views { "/views" } else { "" });
        Case::new(name, self.tolerance, move |data| self.run(&self.inputs(data, dtype, views)?))
    }
}
