//! A case of `wefter bench`: what to run, how much work that is, and how to verify it. The
//! caller keeps the time.

use super::{Data, Fill, Tolerance, compare};
use crate::{
    DType::{self, I32},
    Device, Result, Span, Tensor,
};

/// One op on inputs of fixed shapes.
pub struct Bench {
    /// What it computes. Cases that share this differ only in their inputs.
    pub op: &'static str,
    /// The operands.
    pub inputs: Vec<Input>,
    /// How one call follows another.
    pub pace: Pace,
    /// What one call has to do.
    pub work: Work,
    program: fn(&[Tensor]) -> Result<Tensor>,
    tolerance: Tolerance,
    sample: Option<Sample>,
}

/// An operand of random values.
#[derive(Clone, Debug)]
pub struct Input {
    /// The shape in which it is stored.
    pub shape: Vec<usize>,
    /// Its dtype.
    pub dtype: DType,
    /// Its values, before they are scaled.
    pub fill: Fill,
    /// Multiplies its values.
    pub scale: f64,
}

/// How one call follows another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It is queued on the same inputs.
    Queued,
    /// It is queued, with the last result as its first input.
    Chained,
    /// It starts when the last result has been read.
    Read,
}

/// The measure of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Floating-point operations.
    Flops(u64),
    /// Bytes that have to be read or written.
    Bytes(u64),
    /// Tokens that a language model gives.
    Tokens(u64),
    /// Inputs that a model takes at once.
    Samples(u64),
    /// Ops so small that only their overhead counts. The time is given for one of them.
    Ops(u64),
}

/// For a result that the CPU would take too long over: it computes every `STEP`th slice of `axis`,
/// from the same slices of the first few `inputs`.
#[derive(Clone, Copy)]
struct Sample {
    axis: isize,
    inputs: usize,
}

impl Sample {
    /// Odd, so that the slices fall on every position within a tile.
    const STEP: isize = 7;

    fn take(self, tensor: &Tensor) -> Result<Tensor> {
        tensor.slice(self.axis, Span::from(..).step(-Self::STEP))
    }
}

impl Bench {
    pub(super) fn new(
        op: &'static str,
        inputs: &[Input],
        work: Work,
        program: fn(&[Tensor]) -> Result<Tensor>,
    ) -> Self {
        let (pace, tolerance) = (Pace::Queued, Tolerance::Summed);
        Self { op, inputs: inputs.into(), pace, work, program, tolerance, sample: None }
    }

    pub(super) fn paced(self, pace: Pace) -> Self {
        Self { pace, ..self }
    }

    pub(super) fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    pub(super) fn sampled(self, axis: isize, inputs: usize) -> Self {
        Self { sample: Some(Sample { axis, inputs }), ..self }
    }

    /// The op with the dtype and shape of its largest input: unique in the list.
    pub fn name(&self) -> String {
        let input = self.inputs.iter().rev().max_by_key(|input| input.len()).expect("every case has an input");
        let sizes: Vec<String> = input.shape.iter().map(usize::to_string).collect();
        format!("{} {} {}", self.op, input.dtype, sizes.join("x"))
    }

    /// The seeded operands, on the CPU.
    pub fn operands(&self) -> Result<Vec<Tensor>> {
        let mut data = Data::new(&Device::cpu(), &self.name());
        self.inputs.iter().map(|input| input.draw(&mut data)).collect()
    }

    /// Queues one call, and leaves in `operands` those of the next.
    pub fn call(&self, operands: &mut [Tensor]) -> Result<Tensor> {
        let result = (self.program)(operands)?;
        if self.pace == Pace::Chained {
            operands[0] = result.clone();
        }
        result.eval()
    }

    /// Compares `result` with what the CPU makes of `operands`. The error says how they differ.
    pub async fn verify(&self, operands: &[Tensor], result: &Tensor) -> Result<(), String> {
        /// The comparison widens every element, so it takes this many at a time.
        const PIECE: usize = 1 << 20;
        let pieces = async {
            let (mut operands, mut actual) = (operands.to_vec(), result.transfer(operands[0].device()).await?);
            if let Some(sample) = self.sample {
                actual = sample.take(&actual)?;
                for operand in &mut operands[..sample.inputs] {
                    *operand = sample.take(operand)?;
                }
            }
            let (actual, expected) = (actual.flatten()?.eval()?, (self.program)(&operands)?.flatten()?.eval()?);
            let piece = |at: usize| Ok((at, actual.slice(0, at..at + PIECE)?, expected.slice(0, at..at + PIECE)?));
            (0..expected.len()).step_by(PIECE).map(piece).collect::<Result<Vec<_>>>()
        };
        for (at, actual, expected) in pieces.await.map_err(|error| error.to_string())? {
            compare(&actual, &expected, self.tolerance).await.map_err(|cause| format!("from element {at}: {cause}"))?;
        }
        Ok(())
    }
}

impl Input {
    pub(super) fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { shape: shape.into(), dtype, fill: Fill::Unit, scale: 1.0 }
    }

    fn draw(&self, data: &mut Data) -> Result<Tensor> {
        /// Drawing is slow, so the values repeat after this many, a prime.
        const PERIOD: usize = 1_000_003;
        let mut period = data.tensor(&[self.len().min(PERIOD)], self.dtype, self.fill)?;
        if self.scale != 1.0 {
            period = period.mul(self.scale)?;
        }
        period.tile(&[self.len().div_ceil(PERIOD)])?.slice(0, ..self.len())?.reshape(&self.shape)?.contiguous()?.eval()
    }

    /// Positions on an axis of `size`.
    pub(super) fn positions(shape: &[usize], size: usize) -> Self {
        Self { fill: Fill::Whole(0, size as i32), ..Self::new(I32, shape) }
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The work of reading or writing it this many `times`.
    pub(super) fn passes(&self, times: f64) -> Work {
        Work::Bytes((self.dtype.bytes(self.len()) as f64 * times) as u64)
    }
}
