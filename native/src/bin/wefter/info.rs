//! `wefter info`.

use std::{io::Write, process::ExitCode};

use indicatif::HumanBytes;
use wefter::prelude::*;

use crate::Outcome;

pub fn run() -> Outcome {
    let mut out = std::io::stdout().lock();
    let adapters = Device::adapters();
    for adapter in &adapters {
        let tiers: Vec<_> = Tier::ALL.into_iter().filter(|&tier| tier <= adapter.tier).map(Tier::name).collect();
        let or_none = |text: Option<String>| text.unwrap_or_else(|| "none".into());
        writeln!(out, "{}{}", adapter.name, if adapter.is_software { " (software)" } else { "" })?;
        for (label, value) in [
            ("backend", adapter.backend.to_owned()),
            ("driver", adapter.driver.clone()),
            ("tiers", tiers.join(", ")),
            ("largest tensor", HumanBytes(adapter.max_binding_bytes).to_string()),
            ("buffers per kernel", adapter.max_storage_buffers.to_string()),
            ("workgroup memory", HumanBytes(adapter.max_workgroup_bytes.into()).to_string()),
            ("subgroups", or_none(adapter.subgroup_size.map(|size| format!("at least {size} threads")))),
            ("matrix units", or_none(adapter.matrix_unit_size.map(|side| format!("{side}x{side} float16")))),
            ("float64", if adapter.hardware_f64 { "in hardware" } else { "in integers" }.to_owned()),
        ] {
            writeln!(out, "  {label:<20}{value}")?;
        }
        writeln!(out)?;
    }
    if let Some(best) = adapters.first() {
        match Device::open(Hardware::Gpu).and_then(|device| device.accelerator()) {
            Ok(name) => writeln!(out, "CUDA: {name} serves the large matrix products of {}.", best.name)?,
            Err(reason) => writeln!(out, "CUDA: not used, so WGSL kernels serve every product: {}.", reason.message())?,
        }
    }
    match adapters.iter().find(|adapter| !adapter.is_software) {
        Some(adapter) => writeln!(out, "Default device: {adapter}")?,
        None if adapters.is_empty() => writeln!(out, "Default device: the CPU, as no GPU adapter was found.")?,
        None => writeln!(
            out,
            "Default device: the CPU, as there is no real GPU. `--device gpu` uses the software adapter."
        )?,
    }
    Ok(ExitCode::SUCCESS)
}
