//! The case table: programs that run on a device and on the CPU, and have to agree.
//!
//! `wefter check`, the test suite and the browser's tests all run this one table. It uses only the
//! public API, and neither clocks nor blocking calls.

#[cfg(not(target_family = "wasm"))]
mod accelerated;
mod bench;
mod benches;
mod compare;
mod data;
mod gradients;
mod kernels;
mod op_case;
mod ops;
mod random;
mod serving;

#[cfg(not(target_family = "wasm"))]
pub use accelerated::accelerated;
pub use bench::{Bench, Input, Pace, Work};
pub use benches::benches;
pub use compare::{Tolerance, compare, compare_values};
pub use data::{Data, Fill};
pub use gradients::{Order, Points, differentiable_ops, gradient_sample};
pub use kernels::kernels;
pub use op_case::OpCase;
pub use ops::op_cases;
pub use random::random_graph;

use crate::{DType, Device, Result, Tensor};

type Program = dyn Fn(&mut Data) -> Result<Vec<Tensor>> + Send + Sync;

/// One program with its inputs.
pub struct Case {
    name: String,
    tolerance: Tolerance,
    program: Box<Program>,
}

impl Case {
    /// A case whose `program` draws its inputs from data that `name` seeds.
    pub fn new(
        name: impl Into<String>,
        tolerance: Tolerance,
        program: impl Fn(&mut Data) -> Result<Tensor> + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), tolerance, program: Box::new(move |data| Ok(vec![program(data)?])) }
    }

    /// The name, unique in the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs the case on `device` and on the CPU. The error says how they differ.
    pub async fn check(&self, device: &Device) -> Result<(), String> {
        let run = |device: &Device| {
            let results = (self.program)(&mut Data::new(device, &self.name))?;
            device.eval(&results).map(|()| results)
        };
        let expected = run(&Device::cpu()).map_err(|error| format!("on the CPU: {error}"))?;
        let actual = run(device).map_err(|error| error.to_string())?;
        for (actual, expected) in actual.iter().zip(&expected) {
            compare(actual, expected, self.tolerance).await?;
        }
        Ok(())
    }
}

/// The whole table: every form of every kernel, every op on every dtype that it takes, every cast,
/// every gradient, and a hundred random graphs.
pub fn full() -> Vec<Case> {
    kernels().into_iter().chain(op_products()).chain(gradients::all()).chain((0..100).map(random_graph)).collect()
}

/// A few minutes' worth at most: every form of every kernel, every op once, and a sample of the rest.
pub fn quick() -> Vec<Case> {
    let mut rng = fastrand::Rng::with_seed(0);
    let ops: Vec<Case> =
        op_cases().into_iter().filter_map(|op| Some(op.case(rng.choice(op.dtypes())?, rng.bool()))).collect();
    kernels().into_iter().chain(ops).chain(gradient_sample(0, 8)).chain((0..20).map(random_graph)).collect()
}

/// `count` cases of op, dtype and layout, drawn by `seed`.
pub fn sample(seed: u64, count: usize) -> Vec<Case> {
    let mut cases: Vec<Case> = op_products().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut cases);
    cases.truncate(count);
    cases
}

/// Every op on every dtype, with every other one reading its inputs through views; and every cast.
fn op_products() -> impl Iterator<Item = Case> {
    let on_each_dtype =
        |(row, op): (usize, OpCase)| (row..).zip(op.dtypes()).map(move |(turn, dtype)| op.case(dtype, turn % 2 == 1));
    let numeric = || DType::ALL.iter().copied().filter(|dtype| dtype.is_numeric());
    let casts = numeric().flat_map(move |from| {
        numeric().filter(move |&to| to != from).map(move |to| {
            Case::new(format!("cast/{from}/{to}"), Tolerance::Exact, move |data| {
                data.tensor(&[99], from, Fill::Wild)?.to_dtype(to)
            })
        })
    });
    op_cases().into_iter().enumerate().flat_map(on_each_dtype).chain(casts)
}

/// The shaders that `device` has planned and still remembers.
pub fn shaders(device: &Device) -> Vec<wefter_shaders::Kernel> {
    device.gpu().map(crate::gpu::Gpu::shaders).unwrap_or_default()
}
