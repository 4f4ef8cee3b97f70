//! Devices and helpers that the tests share.

use std::sync::LazyLock;

use wefter::{Error, ErrorKind, Result, Stats, cases::Case, prelude::*};

/// A new GPU device, for a test that counts what it does. Without an adapter the test fails.
pub fn open_gpu(tier: Tier, poison: bool) -> Device {
    Device::open(DeviceOptions { hardware: Hardware::Gpu, tier: Some(tier), poison, ..DeviceOptions::default() })
        .expect("these tests need an adapter; scripts/test.sh installs a software one")
}

/// The shared devices, which poison their outputs.
pub static CORE: LazyLock<Device> = LazyLock::new(|| open_gpu(Tier::Core, true));
pub static NATIVE: LazyLock<Device> = LazyLock::new(|| open_gpu(Tier::Native, true));

/// Runs `test` on a new CPU device and a new core-tier device.
pub fn on_both(test: impl Fn(&Device) -> Result<()>) {
    for device in [Device::cpu(), open_gpu(Tier::Core, false)] {
        println!("on {device}");
        test(&device).unwrap();
    }
}

/// Checks every case, and reports all that fail.
pub fn check_all(device: &Device, cases: impl IntoIterator<Item = Case>) {
    let outcomes = cases
        .into_iter()
        .map(|case| pollster::block_on(case.check(device)).map_err(|why| format!("{}: {why}", case.name())));
    assert_all_pass(outcomes);
}

pub fn assert_all_pass(outcomes: impl IntoIterator<Item = Result<(), String>>) {
    let outcomes: Vec<_> = outcomes.into_iter().collect();
    assert!(!outcomes.is_empty(), "there were no cases");
    let failures: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{} cases failed:\n{}", failures.len(), failures.join("\n"));
}

/// By how much `work` raises one of the device's counters.
pub fn count<T>(device: &Device, counter: fn(Stats) -> u64, work: impl FnOnce() -> Result<T>) -> u64 {
    let before = counter(device.stats());
    work().unwrap();
    counter(device.stats()) - before
}

/// Asserts that `outcome` is an error of `kind` whose message contains `text`.
#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, text: &str) {
    let error: Error = outcome.expect_err(text);
    assert!(
        error.kind() == kind && error.to_string().contains(text),
        "expected {kind:?} with {text:?}, got {:?}: {error}",
        error.kind()
    );
}
