//! Seeded equations against NumPy. `tests/oracle/einsum.py` makes the fixture.

use serde::Deserialize;
use wefter::{
    Accumulator,
    DType::{BF16, Complex64, F16, F32, I8, I32},
    Result,
    prelude::*,
};

use crate::support::{CORE, assert_all_pass, on_both};

#[derive(Deserialize)]
struct Case {
    equation: String,
    shapes: Vec<Vec<usize>>,
    shape: Vec<usize>,
    values: Vec<i32>,
}

impl Case {
    fn all() -> Vec<Self> {
        serde_json::from_str(include_str!("../../fixtures/einsum.json")).unwrap()
    }

    /// With `turned`, the operands lie in memory with their axes in the opposite order.
    fn check(&self, device: &Device, dtype: DType, turned: bool) -> Result<(), String> {
        let operand = |(place, shape): (usize, &Vec<usize>)| {
            let value = |index: usize| ((index * index + 7 * index + 5 * place + 1) % 101 % 7) as i32 - 3;
            let values: Vec<i32> = (0..shape.iter().product()).map(value).collect();
            let order: Vec<isize> = (0..shape.len() as isize).rev().collect();
            let turn = |x: Tensor| if turned { x.permute(&order) } else { Ok(x) };
            turn(turn(Device::cpu().from_slice(&values, shape)?)?.to_dtype(dtype)?.contiguous()?.to_device(device)?)
        };
        let run = || {
            let operands: Vec<Tensor> = self.shapes.iter().enumerate().map(operand).collect::<Result<_>>()?;
            let result = Tensor::einsum(&self.equation, &operands.iter().collect::<Vec<_>>())?;
            Ok((result.dtype(), result.shape().to_vec(), result.to_device(&Device::cpu())?.to_dtype(I32)?.to_vec()?))
        };
        let (actual, expected): (Result<_>, _) = (run(), (dtype, self.shape.clone(), self.values.clone()));
        let describe = || format!("{} of {:?} gives {actual:?}, not {expected:?}", self.equation, self.shapes);
        if actual.as_ref() == Ok(&expected) { Ok(()) } else { Err(describe()) }
    }
}

#[test]
fn seeded_equations_match_numpy() {
    let (cases, cpu) = (Case::all(), Device::cpu());
    assert_eq!(cases.len(), 200);
    for (dtype, turned) in [(F32, false), (I32, true), (Complex64, true)] {
        assert_all_pass(cases.iter().map(|case| case.check(&cpu, dtype, turned)));
    }
    assert_all_pass(cases.iter().enumerate().step_by(7).map(|(index, case)| case.check(&CORE, F32, index % 2 == 1)));
}

#[test]
fn narrow_floats_are_rounded_once() {
    on_both(|device| {
        // Neither 257 nor 2049 is a value of its dtype.
        for (dtype, count) in [(BF16, 257), (F16, 2049)] {
            let ones = device.ones(&[count], dtype)?;
            let onto = Accumulator { dtype: None, initial: Some(device.ones(&[], dtype)?) };
            let total = Tensor::contract("i,i->", &[&ones, &ones], onto)?;
            assert_eq!((total.dtype(), total.to_dtype(I32)?.item::<i32>()?), (dtype, count as i32 + 1));
        }
        Ok(())
    });
}

#[test]
fn operands_take_the_dtype_of_the_accumulator_first() -> Result<()> {
    let device = Device::cpu();
    let (a, b) = (device.tensor([1.9f32, -2.9])?, device.tensor([100u8, 200])?);
    let sum = |dtype| Tensor::contract("i,i", &[&a, &b], Accumulator { dtype: Some(dtype), initial: None });
    assert_eq!(sum(I32)?.item::<i32>()?, 100 - 400);
    assert_eq!(sum(I8)?.item::<i8>()?, -44);
    Ok(())
}

/// Taken from the left, each of these has a product of 2^40 elements.
#[test]
fn the_order_avoids_large_products() -> Result<()> {
    const LONG: usize = 1 << 20;
    let device = Device::cpu();
    let ones = |shape: &[usize]| device.ones(shape, F32);
    let (tall, wide, vector) = (ones(&[LONG, 2])?, ones(&[2, LONG])?, ones(&[LONG])?);
    assert_eq!(Tensor::einsum("ij,jk,k->i", &[&tall, &wide, &vector])?.shape(), [LONG]);
    assert_eq!(Tensor::einsum("i,j,ik,kj->", &[&vector, &vector, &tall, &wide])?.shape(), [0; 0]);
    let ring: Vec<&Tensor> = [&tall, &wide].repeat(5);
    assert_eq!(Tensor::einsum("ab,bc,cd,de,ef,fg,gh,hi,ij,ja", &ring)?.shape(), [0; 0]);
    Ok(())
}

#[test]
fn a_sum_of_nothing_is_zero() -> Result<()> {
    let infinite = Device::cpu().tensor([f32::INFINITY])?;
    assert_eq!(Tensor::einsum("i,j->", &[&infinite, &infinite.slice(0, ..0)?])?.item::<f32>()?, 0.0);
    Ok(())
}
