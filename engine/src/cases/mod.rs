//! The case table: programs that run on a device and on the CPU, and have to agree.
//!
//! `wefter check`, the test suite and the browser's tests all run this one table. It uses only the
//! public API, and neither clocks nor blocking calls.

mod bench;
mod compare;
mod data;
mod kernels;
mod ops;
mod random;

pub use bench::{Bench, Input, Pace, Work, benches};
pub use compare::{Tolerance, compare, compare_values};
pub use data::{Data, Fill};
pub use kernels::kernels;
pub use ops::{OpCase, op_cases};
pub use random::random_graph;

use crate::{Device, Result, Tensor};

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

/// The whole table: every form of every kernel, every op on every dtype that it takes, both dense
/// and through views, and a few hundred random graphs.
pub fn full() -> Vec<Case> {
    kernels().into_iter().chain(op_products()).chain((0..300).map(random_graph)).collect()
}

/// A few minutes' worth at most: every form of every kernel, every op once, and a sample of the rest.
pub fn quick() -> Vec<Case> {
    let mut rng = fastrand::Rng::with_seed(0);
    let ops: Vec<Case> =
        op_cases().into_iter().filter_map(|op| Some(op.case(rng.choice(op.dtypes())?, rng.bool()))).collect();
    kernels().into_iter().chain(ops).chain((0..20).map(random_graph)).collect()
}

/// `count` cases of op, dtype and layout, drawn by `seed`.
pub fn sample(seed: u64, count: usize) -> Vec<Case> {
    let mut cases: Vec<Case> = op_products().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut cases);
    cases.truncate(count);
    cases
}

fn op_products() -> impl Iterator<Item = Case> {
    op_cases()
        .into_iter()
        .flat_map(|op| op.dtypes().into_iter().flat_map(move |dtype| [false, true].map(|views| op.case(dtype, views))))
}

/// The shaders that `device` has planned and still remembers.
pub fn shaders(device: &Device) -> Vec<wefter_shaders::Kernel> {
    device.gpu().map(crate::gpu::Gpu::shaders).unwrap_or_default()
}
