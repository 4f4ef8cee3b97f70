//! The cases of `wefter bench`: what to run, how much work that is, and how to verify it. The
//! caller keeps the time.

use super::{Data, Fill, Tolerance, compare};
use crate::{
    Attention,
    DType::{self, BF16, F16, F32, I32},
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
    fn new(op: &'static str, inputs: &[Input], work: Work, program: fn(&[Tensor]) -> Result<Tensor>) -> Self {
        let (pace, tolerance) = (Pace::Queued, Tolerance::Summed);
        Self { op, inputs: inputs.into(), pace, work, program, tolerance, sample: None }
    }

    fn paced(self, pace: Pace) -> Self {
        Self { pace, ..self }
    }

    fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    fn sampled(self, axis: isize, inputs: usize) -> Self {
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
        self.inputs
            .iter()
            .map(|input| data.tensor(&input.shape, input.dtype, input.fill)?.mul(input.scale)?.eval())
            .collect()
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
    fn new(dtype: DType, shape: &[usize]) -> Self {
        Self { shape: shape.into(), dtype, fill: Fill::Unit, scale: 1.0 }
    }

    /// Positions on an axis of `size`.
    fn positions(shape: &[usize], size: usize) -> Self {
        Self { fill: Fill::Whole(0, size as i32), ..Self::new(I32, shape) }
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The work of reading or writing it this many `times`.
    fn passes(&self, times: f64) -> Work {
        Work::Bytes((self.dtype.bytes(self.len()) as f64 * times) as u64)
    }
}

/// Every case, at the sizes of the speed targets or else `small` enough for a software adapter.
pub fn benches(small: bool) -> Vec<Bench> {
    let size = |full: usize, reduced: usize| if small { reduced } else { full };
    [products(size), attention(size), maps(size), reductions(size), moves(size), overheads()]
        .into_iter()
        .flatten()
        .collect()
}

fn products(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let square = |op, dtype, side: usize, program| {
        let matrix = Input::new(dtype, &[side, side]);
        Bench::new(op, &[matrix.clone(), matrix], Work::Flops(2 * (side as u64).pow(3)), program)
    };
    let matmul = |dtype, side| square("matmul", dtype, side, |x| x[0].matmul(&x[1])).sampled(0, 1);
    let (side, k, n) = (size(4096, 256), size(4096, 512), size(14336, 1792));
    let (weights, stored) = (Input::new(F16, &[k, n]), Input::new(BF16, &[n, k]));
    vec![
        matmul(F32, side),
        matmul(F32, side / 4),
        matmul(F32, side - 1),
        matmul(F32, side + 1),
        matmul(F16, side),
        matmul(F16, side - 1),
        matmul(F16, side + 1),
        square("matmul_lhs_t", F32, side, |x| x[0].t()?.matmul(&x[1])),
        square("matmul_rhs_t", F32, side, |x| x[0].matmul(&x[1].t()?)).sampled(0, 1),
        square("matmul_rhs_t", F16, side, |x| x[0].matmul(&x[1].t()?)).sampled(0, 1),
        Bench::new("matvec", &[Input::new(F16, &[1, k]), weights.clone()], weights.passes(1.0), |x| x[0].matmul(&x[1])),
        Bench::new("linear", &[Input::new(F32, &[1, k]), stored.clone()], stored.passes(1.0), |x| {
            x[0].matmul(&x[1].to_dtype(F32)?.t()?)
        }),
    ]
}

fn attention(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let attend = |x: &[Tensor]| x[0].attention(&x[1], &x[2], Attention::default());
    let (batch, heads, tokens) = (size(4, 1), size(16, 2), size(2048, 256));
    let prefill = Input::new(F16, &[batch, heads, tokens, 64]);
    let flops = Work::Flops(4 * prefill.len() as u64 * tokens as u64);
    let (query, cache) = (Input::new(F16, &[1, 32, 1, 128]), Input::new(F16, &[1, 8, size(8192, 256), 128]));
    let (rotated, angles) = (Input::new(F32, &[size(128, 8), 2 * tokens, 128]), Input::new(F32, &[2 * tokens, 64]));
    vec![
        Bench::new("attention", &vec![prefill; 3], flops, attend).sampled(1, 3),
        Bench::new("attention_decode", &[query, cache.clone(), cache.clone()], cache.passes(2.0), attend),
        Bench::new("rotary", &[rotated.clone(), angles.clone(), angles], rotated.passes(2.0), |x| {
            x[0].rotary(&x[1], &x[2])
        })
        .within(Tolerance::Absolute),
    ]
}

fn maps(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let len = size(64 << 20, 1 << 20);
    let (floats, integers, halves) = (Input::new(F32, &[len]), Input::new(I32, &[len]), Input::new(BF16, &[2 * len]));
    let unary =
        |op, input: &Input, passes, program| Bench::new(op, std::slice::from_ref(input), input.passes(passes), program);
    let binary =
        |op, input: &Input, passes, program| Bench::new(op, &vec![input.clone(); 2], input.passes(passes), program);
    vec![
        binary("add", &floats, 3.0, |x| x[0].add(&x[1])).within(Tolerance::Equal),
        binary("add", &halves, 3.0, |x| x[0].add(&x[1])).within(Tolerance::Equal),
        binary("add", &integers, 3.0, |x| x[0].add(&x[1])),
        binary("less", &floats, 2.25, |x| x[0].lt(&x[1])),
        unary("gelu_chain", &floats, 2.0, |x| x[0].mul(1.5)?.add(0.25)?.gelu()?.mul(&x[0])).within(Tolerance::Absolute),
        unary("exp", &floats, 2.0, |x| x[0].exp()).within(Tolerance::Relative),
        unary("sin", &floats, 2.0, |x| x[0].sin()).within(Tolerance::Relative),
        unary("to_float16", &floats, 1.5, |x| x[0].to_dtype(F16)).within(Tolerance::Exact),
        unary("to_float32", &Input::new(BF16, &[len]), 3.0, |x| x[0].to_dtype(F32)).within(Tolerance::Exact),
    ]
}

fn reductions(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(8192, 1024);
    // The error of a sum is relative to its terms, so these do not cancel.
    let positive = |shape: &[usize]| Input { fill: Fill::Positive, ..Input::new(F32, shape) };
    let reduce = |op, input: Input, program| Bench::new(op, std::slice::from_ref(&input), input.passes(1.0), program);
    let (rows, row) = (Input::new(F32, &[side, side / 2]), Input::new(F32, &[side / 2]));
    let operands = [rows.clone(), row.clone(), row];
    let along_rows = |op, count: usize, program| Bench::new(op, &operands[..count], rows.passes(2.0), program);
    vec![
        reduce("sum", positive(&[side * side]), |x| x[0].sum(..)),
        reduce("sum_axis0", positive(&[side, side]), |x| x[0].sum(0)),
        reduce("sum_axis1", positive(&[side, side]), |x| x[0].sum(1)),
        reduce("argmax", Input::new(F32, &[side, side]), |x| x[0].argmax(1)),
        along_rows("softmax", 1, |x| x[0].softmax(-1)),
        along_rows("layer_norm", 3, |x| x[0].layer_norm(Some(&x[1]), Some(&x[2]), 1e-5)),
        along_rows("rms_norm", 2, |x| x[0].rms_norm(Some(&x[1]), 1e-5)),
    ]
}

fn moves(size: impl Fn(usize, usize) -> usize) -> Vec<Bench> {
    let side = size(8192, 1024);
    let (square, half) = (Input::new(F32, &[side, side]), Input::new(F32, &[side, side / 2]));
    let (rows, elements) = (Input::positions(&[side], side), Input::positions(&[side, side / 2], side));
    let patch = Input::new(F32, &[side / 4, side]);
    let cases = [
        Bench::new("transpose", std::slice::from_ref(&square), square.passes(2.0), |x| x[0].t()?.contiguous()),
        Bench::new("index_select", &[square.clone(), rows], square.passes(2.0), |x| x[0].index_select(0, &x[1])),
        Bench::new("gather", &[square.clone(), elements], half.passes(3.0), |x| x[0].gather(1, &x[1])),
        Bench::new("concat", &vec![half; 2], square.passes(2.0), |x| Tensor::concat(&[&x[0], &x[1]], 1)),
        Bench::new("slice_update", &[square, patch.clone()], patch.passes(2.0), |x| {
            x[0].clone().slice_update(0, 1, &x[1])
        })
        .paced(Pace::Chained),
    ];
    cases.map(|case| case.within(Tolerance::Exact)).into()
}

fn overheads() -> Vec<Bench> {
    const CHAIN: u64 = 1000;
    let (matrix, vectors) = (Input::new(F32, &[16, 16]), vec![Input::new(F32, &[16]); 2]);
    // Its rows sum to less than 1, so the steps never overflow.
    let contraction = Input { scale: 1.0 / 16.0, ..matrix.clone() };
    vec![
        Bench::new("dependent_steps", &[matrix.clone(), contraction, matrix], Work::Ops(1), |x| {
            x[0].matmul(&x[1])?.add(&x[2])
        })
        .paced(Pace::Chained),
        Bench::new("add_and_read", &vectors, Work::Ops(1), |x| x[0].add(&x[1])).paced(Pace::Read),
        Bench::new("host_per_eval", &vectors, Work::Ops(1), |x| x[0].add(&x[1])).paced(Pace::Chained),
        Bench::new("host_per_op", &vectors, Work::Ops(CHAIN), |x| {
            (0..CHAIN).try_fold(x[0].clone(), |sum, _| sum.add(&x[1]))
        }),
    ]
}
