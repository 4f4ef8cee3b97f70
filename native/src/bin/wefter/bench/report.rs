//! A case's outcome, as a row of a table and as JSON.

use std::fmt;

use serde_json::{Value, json};
use wefter::{Device, cases::Work};

use super::{Case, Untimed, timing::Measurement};

pub struct Report<'a> {
    case: &'a dyn Case,
    device: String,
    on_gpu: bool,
    outcome: Result<Measurement, Untimed>,
}

impl<'a> Report<'a> {
    pub fn new(case: &'a dyn Case, device: &Device, outcome: Result<Measurement, Untimed>) -> Self {
        Self { case, device: device.to_string(), on_gpu: device.adapter().is_some(), outcome }
    }

    pub fn heading() -> String {
        row(["case", "time (µs)", "rate", "first (ms)", "dispatches"])
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Err(Untimed::Failed(_)))
    }

    pub fn to_json(&self) -> Value {
        let identity = json!({ "name": self.case.name(), "device": self.device, "ops_per_call": self.ops() });
        let outcome = match &self.outcome {
            Ok(measurement) => json!({
                "status": "ok",
                "verified": self.on_gpu,
                "time_us": self.micros(measurement),
                "rate": self.rate(measurement).map(|(rate, _)| rate),
                "rate_unit": self.rate(measurement).map(|(_, unit)| unit),
                "first_call_ms": measurement.first.as_secs_f64() * 1e3,
                "dispatches": measurement.dispatches,
            }),
            Err(Untimed::Skipped(reason)) => json!({ "status": "skipped", "reason": reason }),
            Err(Untimed::Failed(reason)) => json!({ "status": "failed", "reason": reason }),
        };
        [identity, self.case.describe(), outcome].iter().filter_map(Value::as_object).flat_map(Clone::clone).collect()
    }

    /// How many ops share the time of a call.
    fn ops(&self) -> u64 {
        if let Work::Ops(count) = self.case.work() { count } else { 1 }
    }

    fn micros(&self, measurement: &Measurement) -> f64 {
        measurement.seconds * 1e6 / self.ops() as f64
    }

    fn rate(&self, measurement: &Measurement) -> Option<(f64, &'static str)> {
        let (amount, unit) = match self.case.work() {
            Work::Flops(flops) => (flops as f64 / 1e9, "GFLOP/s"),
            Work::Bytes(bytes) => (bytes as f64 / 1e9, "GB/s"),
            Work::Tokens(tokens) => (tokens as f64, "tokens/s"),
            Work::Samples(samples) => (samples as f64, "inputs/s"),
            Work::Ops(_) => return None,
        };
        Some((amount / measurement.seconds, unit))
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.case.name();
        match &self.outcome {
            Ok(measurement) => f.write_str(&row([
                &name,
                &format!("{:.2}", self.micros(measurement)),
                &self.rate(measurement).map_or(String::new(), |(rate, unit)| format!("{rate:.2} {unit:8}")),
                &format!("{:.1}", measurement.first.as_secs_f64() * 1e3),
                &measurement.dispatches.to_string(),
            ])),
            Err(Untimed::Skipped(reason)) => write!(f, "{name:NAME_WIDTH$} skipped: {reason}"),
            Err(Untimed::Failed(reason)) => write!(f, "{name:NAME_WIDTH$} FAILED: {reason}"),
        }
    }
}

const NAME_WIDTH: usize = 40;

fn row([name, time, rate, first, dispatches]: [&str; 5]) -> String {
    format!("{name:NAME_WIDTH$} {time:>12} {rate:>18} {first:>11} {dispatches:>11}")
}
