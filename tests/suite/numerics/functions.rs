//! Every math op and activation, with its bounds and a reference in the host's float64.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use wefter::{Result, Tensor};

/// What an error is counted in.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// The ulp of the exact result.
    Result,
    /// The same, but the function is `x exp(x)` far below zero, and so scales up the error of an
    /// `exp(x)` that has underflowed. Where it has, the result only needs to be as tiny as that allows.
    ResultUntilUnderflow,
    /// The ulp of the operand, for a function that is `x` times a probability.
    Operand,
}

pub struct Function {
    pub name: &'static str,
    pub op: fn(&Tensor, &Tensor) -> Result<Tensor>,
    pub reference: fn(f64, f64) -> f64,
    /// For float32 and float64, on any device.
    pub bounds: [f64; 2],
    pub unit: Unit,
}

const SLOPE: f64 = 0.01;
const ALPHA: f64 = 1.5;

/// A row is the call with its operands, the bounds, the reference, and the unit if it is unusual.
macro_rules! functions {
    (|$x:ident, $y:ident| $($name:ident($($argument:expr)?), $bounds:expr, $reference:expr $(, $unit:ident)?;)*) => {
        #[allow(unused_variables)]
        pub const FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            op: |$x, $y| $x.$name($($argument)?),
            reference: |$x, $y| $reference,
            bounds: $bounds,
            unit: [$(Unit::$unit,)? Unit::Result][0],
        }),*];
    };
}

functions! { |x, y|
    div(y), [2.5, 0.5], x / y;
    recip(), [2.5, 0.5], 1.0 / x;
    sqrt(), [2.5, 0.5], x.sqrt();
    rsqrt(), [4.0, 1.5], 1.0 / x.sqrt();
    pow(y), [4.0, 4.0], x.powf(y);
    exp(), [2.0, 1.5], x.exp();
    exp2(), [2.0, 1.0], x.exp2();
    exp10(), [4.0, 4.0], 10f64.powf(x);
    expm1(), [2.5, 1.5], x.exp_m1();
    ln(), [2.0, 1.0], x.ln();
    log2(), [2.0, 1.0], x.log2();
    log10(), [2.0, 1.0], x.log10();
    log1p(), [2.5, 1.0], x.ln_1p();
    erf(), [2.5, 1.0], libm::erf(x);
    sin(), [2.5, 1.0], libm::sin(x);
    cos(), [2.5, 1.0], libm::cos(x);
    tan(), [4.0, 1.0], libm::tan(x);
    asin(), [4.0, 3.0], x.asin();
    acos(), [4.0, 3.0], x.acos();
    atan(), [3.0, 1.0], x.atan();
    atan2(y), [3.0, 2.0], x.atan2(y);
    sinh(), [4.0, 4.0], x.sinh();
    cosh(), [4.0, 4.0], x.cosh();
    tanh(), [4.0, 2.5], x.tanh();
    asinh(), [4.0, 3.0], libm::asinh(x);
    acosh(), [4.0, 3.0], if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    atanh(), [4.0, 3.0], libm::atanh(x);
    relu(), [0.0, 0.0], if x <= 0.0 { 0.0 } else { x };
    leaky_relu(SLOPE), [1.5, 0.5], if x > 0.0 { x } else { SLOPE * x };
    prelu(y), [0.5, 0.5], if x > 0.0 { x } else { y * x };
    elu(ALPHA), [4.0, 2.5], if x > 0.0 { x } else { ALPHA * x.exp_m1() };
    sigmoid(), [4.0, 3.0], sigmoid(x);
    silu(), [4.0, 4.0], x * sigmoid(x), ResultUntilUnderflow;
    swish(), [4.0, 4.0], x * sigmoid(x), ResultUntilUnderflow;
    softplus(), [4.0, 3.0], softplus(x);
    mish(), [4.0, 4.0], x * softplus(x).tanh(), ResultUntilUnderflow;
    gelu(), [4.0, 3.0], x * (libm::erfc(-x * FRAC_1_SQRT_2) / 2.0), Operand;
    gelu_tanh(), [4.0, 3.0], x * sigmoid((8.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))), Operand;
}

fn sigmoid(x: f64) -> f64 {
    x.min(0.0).exp() / (1.0 + (-x.abs()).exp())
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

#[test]
fn every_math_op_and_activation_has_a_row() {
    let sources = [
        include_str!("../../../engine/src/ops/math.rs"),
        include_str!("../../../engine/src/ops/trig.rs"),
        include_str!("../../../engine/src/ops/activation.rs"),
    ];
    let ops = sources.iter().flat_map(|source| source.split("pub fn ").skip(1)).filter_map(|op| op.split('(').next());
    let missing: Vec<&str> = ops.filter(|&op| FUNCTIONS.iter().all(|function| function.name != op)).collect();
    assert!(missing.is_empty(), "add {missing:?} to this file and to tests/oracle/numerics.py");
}
