//! The case table, on the GPU against the CPU.

use std::collections::HashSet;

use wefter::{
    Scalar,
    cases::{self, Tolerance},
    prelude::*,
};
use wefter_shaders::Template;

use crate::{
    shaders,
    support::{CORE, NATIVE, check_all, open_gpu},
};

#[test]
fn every_kernel_agrees_and_translates_on_the_core_tier() {
    check_all(&CORE, cases::kernels());
    let shaders = cases::shaders(&CORE);
    for template in Template::ALL.iter().filter(|&&template| template != Template::MatmulUnits) {
        assert!(shaders.iter().any(|shader| shader.template == *template), "no case reaches {template:?}");
    }
    shaders::translate_all(&shaders);
}

#[test]
fn the_quick_table_agrees_and_translates_on_the_native_tier() {
    check_all(&NATIVE, cases::quick());
    shaders::translate_all(&cases::shaders(&NATIVE));
}

#[test]
fn a_sample_of_ops_and_dtypes_agrees() {
    check_all(&CORE, cases::sample(1, 250));
    check_all(&open_gpu(Tier::Extended, true), cases::sample(2, 40));
}

#[test]
fn random_graphs_agree() {
    check_all(&CORE, (100..160).map(cases::random_graph));
}

#[test]
fn names_are_unique() {
    let table = cases::full();
    assert_eq!(table.iter().map(|case| case.name()).collect::<HashSet<_>>().len(), table.len());
}

#[test]
fn the_comparison_notices_differences() {
    let differs = |a: f64, b: f64, tolerance| {
        cases::compare_values(&[Scalar::Float(a)], &[Scalar::Float(b)], DType::F32, tolerance).is_err()
    };
    assert!(differs(0.0, -0.0, Tolerance::Exact) && !differs(0.0, -0.0, Tolerance::Equal));
    assert!(differs(1.00001, 1.0, Tolerance::Summed) && !differs(1.0000001, 1.0, Tolerance::Relative));
    assert!(differs(f64::NAN, 1.0, Tolerance::Summed) && differs(1e38, f64::INFINITY, Tolerance::Relative));
    assert!(differs(1e-9, 2e-9, Tolerance::Relative) && !differs(1e-9, 2e-9, Tolerance::Absolute));
}
