//! Every code of every format of up to 16 bits, against ml_dtypes. `tests/oracle/narrow.py` makes the fixture.

use serde_json::Value;
use wefter::{Overflow, Result, prelude::*};

use crate::support::{CORE, NATIVE};

fn formats() -> Vec<(DType, Value)> {
    let fixture: serde_json::Map<_, _> = serde_json::from_str(include_str!("../fixtures/codecs.json")).unwrap();
    fixture.into_iter().map(|(name, facts)| (name.parse().unwrap(), facts)).collect()
}

fn devices() -> [Device; 3] {
    [Device::cpu(), CORE.clone(), NATIVE.clone()]
}

fn fnv(bytes: &[u8]) -> String {
    format!(
        "{:016x}",
        bytes
            .iter()
            .fold(0xcbf2_9ce4_8422_2325u64, |state, &byte| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
    )
}

/// A stored tensor of every code in turn.
fn every_code(device: &Device, dtype: DType, facts: &Value) -> Result<Tensor> {
    let (count, unsigned) = (1 << facts["bits"].as_u64().unwrap(), format!("uint{}", dtype.bits()).parse()?);
    device.from_bytes(&Device::cpu().iota(count)?.to_dtype(unsigned)?.to_bytes()?, &[count], dtype)
}

/// Each finite size, with the tie between it and the next.
fn ties(dtype: DType, facts: &Value) -> Result<Vec<(f32, f32)>> {
    let mut sizes = every_code(&Device::cpu(), dtype, facts)?.to_dtype(DType::F32)?.to_vec::<f32>()?;
    sizes.retain(|size| size.is_finite() && size.is_sign_positive());
    let tie = |size: f32| f64::from(size) + dtype.float_info().unwrap().spacing(size.into()) / 2.0;
    Ok(sizes.into_iter().map(|size| (size, tie(size) as f32)).collect())
}

#[test]
fn the_fixture_has_every_narrow_format_with_its_limits() {
    let narrow = DType::ALL.iter().filter(|dtype| (dtype.is_float() || dtype.is_integer()) && dtype.bits() <= 16);
    assert_eq!(narrow.count(), formats().len());
    for (dtype, facts) in formats() {
        let limits = dtype
            .float_info()
            .map(|info| [info.epsilon, info.max, info.min_normal, info.min_positive].map(|limit| limit as f32));
        let expected: Option<[f32; 4]> = serde_json::from_value(facts["limits"].clone()).unwrap();
        assert_eq!(limits, expected, "{dtype}");
    }
}

#[test]
fn every_code_decodes_as_in_ml_dtypes_and_survives_a_copy() -> Result<()> {
    for device in devices() {
        for (dtype, facts) in formats() {
            let codes = every_code(&device, dtype, &facts)?;
            let values = codes.to_dtype(DType::F32)?.to_vec::<f32>()?;
            let bytes: Vec<u8> =
                values.iter().flat_map(|&value| if value.is_nan() { f32::NAN } else { value }.to_le_bytes()).collect();
            assert_eq!(fnv(&bytes), facts["decoded"], "{dtype} on {device}");
            let copied = codes.flip(&[0])?.contiguous()?.eval()?.flip(&[0])?;
            assert!(copied.to_bytes()? == codes.to_bytes()?, "copying {dtype} on {device} changes it");
        }
    }
    Ok(())
}

#[test]
fn every_tie_and_boundary_encodes_as_in_ml_dtypes() -> Result<()> {
    for device in devices() {
        for (dtype, facts) in formats() {
            let encoded = if dtype.is_integer() {
                device.iota(140_000)?.sub(70_000)?.to_dtype(dtype)?
            } else {
                let around = ties(dtype, &facts)?
                    .into_iter()
                    .flat_map(|(size, tie)| [size, tie.next_down(), tie, tie.next_up()]);
                let positive: Vec<f32> = around.chain([0.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN]).collect();
                let probes: Vec<f32> = positive.iter().copied().chain(positive.iter().map(|probe| -probe)).collect();
                device.tensor(probes)?.to_dtype_with(dtype, Overflow::NonFinite)?
            };
            assert_eq!(fnv(&encoded.to_bytes()?), facts["encoded"], "{dtype} on {device}");
        }
    }
    Ok(())
}

/// A value a hair from a tie becomes that tie if it is rounded to float32 first.
#[test]
fn wide_sources_round_once() -> Result<()> {
    for (dtype, facts) in formats().into_iter().filter(|(dtype, _)| dtype.is_float()) {
        let ties: Vec<f32> = ties(dtype, &facts)?.into_iter().map(|(_, tie)| tie).collect();
        let whole: Vec<f32> = ties.iter().copied().filter(|tie| (2f32.powi(26)..2f32.powi(63)).contains(tie)).collect();
        let expected = |ties: &[f32]| {
            Device::cpu()
                .tensor(ties.iter().map(|tie| [tie.next_down(), tie.next_up()]).collect::<Vec<_>>())?
                .to_dtype(dtype)?
                .to_bytes()
        };
        let doubles: Vec<[f64; 2]> =
            ties.iter().map(|&tie| [f64::from(tie).next_down(), f64::from(tie).next_up()]).collect();
        let integers: Vec<[i64; 2]> = whole.iter().map(|&tie| [tie as i64 - 1, tie as i64 + 1]).collect();
        for device in devices() {
            assert!(
                device.tensor(&doubles[..])?.to_dtype(dtype)?.to_bytes()? == expected(&ties)?,
                "float64 to {dtype} on {device}"
            );
            for source in [DType::I64, DType::U64] {
                let rounded = device.tensor(&integers[..])?.to_dtype(source)?.to_dtype(dtype)?;
                assert!(rounded.to_bytes()? == expected(&whole)?, "{source} to {dtype} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn overflow_is_as_the_format_and_the_option_say() -> Result<()> {
    for device in devices() {
        let x = device.tensor([1000f32, 448.0, 464.0, 465.0, -1e9, f32::INFINITY])?;
        let shown =
            |y: Result<Tensor>| Ok::<_, wefter::Error>(format!("{:?}", y?.to_dtype(DType::F32)?.to_vec::<f32>()?));
        assert_eq!(shown(x.to_dtype(DType::Float8E4M3Fn))?, "[448.0, 448.0, 448.0, 448.0, -448.0, 448.0]");
        assert_eq!(
            shown(x.to_dtype_with(DType::Float8E4M3Fn, Overflow::NonFinite))?,
            "[NaN, 448.0, 448.0, NaN, NaN, NaN]"
        );
        assert_eq!(shown(x.to_dtype(DType::Float8E4M3))?, "[inf, inf, inf, inf, -inf, inf]");
        assert_eq!(
            shown(x.to_dtype_with(DType::F16, Overflow::Saturate))?,
            "[1000.0, 448.0, 464.0, 465.0, -65504.0, 65504.0]"
        );
    }
    Ok(())
}
