//! Names, packing, and the dtypes that are not plain numbers.

use wefter::{Complex, ErrorKind, Result, prelude::*};

use crate::support::{assert_fails, on_both, open_gpu};

#[test]
fn names_parse_and_print() {
    for dtype in DType::ALL.iter().copied().chain([DType::Raw(1), DType::Raw(25)]) {
        assert_eq!(dtype.to_string().parse(), Ok(dtype));
    }
    let printed = ["complex_float32", "complex_float64", "r24"].map(|name| name.parse::<DType>().unwrap().to_string());
    assert_eq!(printed, ["complex64", "complex128", "r24"]);
    ["r0", "r12", "r*", "f8e4m3"]
        .into_iter()
        .for_each(|name| assert_fails(name.parse::<DType>(), ErrorKind::DType, "float8_e4m3fn"));
}

#[test]
fn narrow_types_stay_narrow_on_the_gpu() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    for (dtype, bytes) in
        [(DType::I2, 1024), (DType::Float4E2M1Fn, 2048), (DType::Float6E2M3Fn, 4096), (DType::ComplexF16, 16384)]
    {
        let _stored = device.iota(4096)?.to_dtype(dtype)?.eval()?;
        assert_eq!(device.stats().bytes_live, bytes, "{dtype}");
    }
    Ok(())
}

#[test]
fn packed_bytes_start_at_the_low_bits_and_end_in_zeros() {
    on_both(|device| {
        let x = device.from_bytes(&[0x21, 0xf3, 0xe5], &[5], DType::I4)?;
        assert_eq!(x.to_dtype(DType::I8)?.to_vec::<i8>()?, [1, 2, 3, -1, 5]);
        assert_eq!((x.to_bytes()?, x.slice(0, 1..4)?.to_bytes()?), (vec![0x21, 0xf3, 0x05], vec![0x32, 0x0f]));
        assert_eq!(x.assign(&[(1..2).into()], -8)?.to_bytes()?, [0x81, 0xf3, 0x05]);
        assert_eq!(device.from_bytes(&[0xc8], &[], DType::Float6E2M3Fn)?.to_bytes()?, [0x08]);
        Ok(())
    });
}

#[test]
fn a_scalar_is_exact_or_refused() {
    on_both(|device| {
        let big = device.tensor([u64::MAX - 1])?;
        assert_eq!(big.add(1u64)?.eq(u64::MAX)?.to_vec::<bool>()?, [true]);
        assert_eq!(
            device.arange(i64::MAX - 2, i64::MAX, 1, DType::I64)?.to_vec::<i64>()?,
            [i64::MAX - 2, i64::MAX - 1]
        );
        assert_eq!(device.arange(0, (1i64 << 60) + 1, 1i64 << 60, DType::I64)?.to_vec::<i64>()?, [0, 1 << 60]);
        assert_eq!(device.tensor([0.5f64])?.add(0.1)?.to_vec::<f64>()?, [0.6]);
        let refused = [
            (8.0, DType::I4),
            (-1.0, DType::U8),
            (465.0, DType::Float8E4M3Fn),
            (f64::NAN, DType::Float4E2M1Fn),
            (0.0, DType::Float8E8M0Fnu),
        ];
        refused
            .into_iter()
            .for_each(|(value, dtype)| assert_fails(device.full(&[], value, dtype), ErrorKind::DType, "cannot hold"));
        assert_fails(
            device.tensor([1f32])?.add(Complex::new(0.0, 1.0)),
            ErrorKind::DType,
            "cannot hold the scalar 0.0+1.0i",
        );
        assert_fails(device.arange(0, 300, 1, DType::U8), ErrorKind::DType, "uint8 cannot hold the scalar 299");
        assert_fails(
            big.index_select(0, &device.tensor([1i64 << 32])?)?.to_vec::<u64>(),
            ErrorKind::Index,
            "out of range",
        );
        Ok(())
    });
}

#[test]
fn bitcasts_rescale_the_last_axis_and_round_trip() {
    on_both(|device| {
        let x = device.tensor([[1f32, -2.0], [f32::MIN_POSITIVE / 4.0, f32::from_bits(0x7f80_0001)]])?;
        assert_eq!(x.bitcast(DType::U16)?.select(0, 0)?.to_vec::<u16>()?, [0, 0x3f80, 0, 0xc000]);
        for dtype in [DType::U2, DType::Float4E2M1Fn, DType::Float8E5M2, DType::F64, DType::ComplexBF16, DType::Raw(8)]
        {
            let other = x.bitcast(dtype)?;
            assert_eq!((other.shape(), other.to_bytes()?), (&[2, 64 / dtype.bits()][..], x.to_bytes()?), "{dtype}");
            assert_eq!(other.bitcast(DType::F32)?.to_bytes()?, x.to_bytes()?, "{dtype}");
        }
        assert_fails(x.bitcast(DType::Raw(3)), ErrorKind::Shape, "not a whole number of r24");
        Ok(())
    });
}

#[test]
fn complex_numbers_keep_their_range_and_their_branch_cuts() {
    on_both(|device| {
        let c = Complex::<f32>::new;
        let z = device.tensor([c(3e30, 4e30), c(-4.0, -0.0), c(0.0, 0.0), c(f32::NAN, f32::INFINITY)])?;
        assert_eq!(z.abs()?.to_vec::<f32>()?[1..], [4.0, 0.0, f32::INFINITY]);
        assert!((z.abs()?.select(0, 0)?.item::<f32>()? / 5e30 - 1.0).abs() < 1e-6);
        assert_eq!(
            z.sqrt()?.to_vec::<Complex<f32>>()?[1..],
            [c(0.0, -2.0), c(0.0, 0.0), c(f32::INFINITY, f32::INFINITY)]
        );
        assert_eq!(z.div(&z)?.select(0, 1)?.mul(Complex::new(0.0, 2.0))?.to_string(), "0.0+2.0i\ncomplex64 []");
        let conjugate = compile(|x| Ok(vec![x[0].conj()?]));
        assert_eq!(conjugate.call([z.slice(0, ..1)?])?[0].to_vec::<Complex<f32>>()?, [c(3e30, -4e30)]);
        Ok(())
    });
}

#[test]
fn strings_are_moved_and_compared_by_value() {
    on_both(|device| {
        let words = device.from_strings(&["naïve", "", "<b>\"\n", "naïve"], &[2, 2])?;
        let others = device.from_strings(&["x", "naïve"], &[1, 2])?;
        let joined = Tensor::concat(&[&words.t()?, &others], 0)?;
        assert_eq!(joined.to_strings()?, ["naïve", "<b>\"\n", "", "naïve", "x", "naïve"]);
        assert_eq!(joined.eq(&others)?.to_vec::<bool>()?, [false, false, false, true, true, true]);
        let picked = compile(|x| Ok(vec![x[0].index_select(0, &device.tensor([-1])?)?]));
        assert_eq!(picked.call([others.t()?])?[0].to_device(&Device::cpu())?.to_strings()?, ["naïve"]);
        assert_eq!(others.pad(&[[1, 0]], 0)?.to_string(), "[[     \"\",     \"x\", \"naïve\"]]\nstring [1, 3]");
        assert_eq!(device.from_byte_strings(&[b"\xff"], &[])?.to_string(), "b\"\\xff\"\nbytes []");
        assert_fails(words.add(&words), ErrorKind::DType, "add: string is not supported");
        assert_fails(device.from_bytes(&[1, 0, 0, 0, 0xff], &[], DType::String), ErrorKind::Argument, "not UTF-8");
        assert_fails(
            device.from_bytes(&[9, 0, 0, 0, 1], &[], DType::Bytes),
            ErrorKind::Argument,
            "ends inside element 0",
        );
        Ok(())
    });
}

#[test]
fn raw_bits_are_moved_and_compared() {
    on_both(|device| {
        let x = device.from_bytes(&[1, 2, 3, 4, 5, 6, 1, 2, 3], &[3], DType::Raw(3))?;
        assert_eq!(x.flip(&[0])?.slice(0, 1..)?.to_string(), "[040506, 010203]\nr24 [2]");
        assert_eq!(x.eq(x.select(0, 0)?)?.to_vec::<bool>()?, [true, false, true]);
        assert_eq!(x.assign(&[(..2).into()], 0)?.to_byte_strings()?, [[0, 0, 0], [0, 0, 0], [1, 2, 3]]);
        assert_fails(device.zeros(&[1], DType::Raw(0)), ErrorKind::DType, "at least one byte");
        Ok(())
    });
}
