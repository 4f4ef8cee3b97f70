//! `Display`, and the operators.

use wefter::{Result, prelude::*};

use crate::support::on_both;

#[test]
fn tensors_print_as_nested_rows() {
    on_both(|device| {
        let prints = |tensor: Result<Tensor>, text: &str| assert_eq!(tensor.unwrap().to_string(), text);
        prints(device.tensor(true), "true\nbool []");
        prints(device.zeros(&[2, 0], DType::I32), "[]\nint32 [2, 0]");
        prints(device.tensor([1e-6f32, f32::NAN]), "[1.0000e-6,       NaN]\nfloat32 [2]");
        prints(device.tensor([[[1, -2]], [[30, 4]]]), "[[[ 1, -2]],\n\n [[30,  4]]]\nint32 [2, 1, 2]");
        let long =
            "[[   0,    1,    2, ...,  997,  998,  999],\n [1000, 1001, 1002, ..., 1997, 1998, 1999]]\nint32 [2, 1000]";
        prints(device.iota(2000)?.reshape(&[2, -1]), long);
        assert_eq!(device.from_strings(&["a".repeat(70_000)], &[])?.to_string().len(), 70_012);
        assert_eq!(format!("{:.2}", device.tensor([0.125f32])?.add(1)?), "[1.12]\nfloat32 [1]");
        Ok(())
    });
}

#[test]
fn operators_take_tensors_results_and_scalars() -> Result<()> {
    let x = Device::cpu().tensor([1f32, 2.0])?;
    let y = ((&x * &x + &x)? / 2)?;
    assert_eq!((10.0 - (-y)?)?.to_vec::<f32>()?, [11.0, 13.0]);
    assert_eq!((4 / x)?.to_vec::<f32>()?, [4.0, 2.0]);
    Ok(())
}
