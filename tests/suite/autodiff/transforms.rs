//! `grad` and its kin, as a program uses them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use wefter::{Complex, ErrorKind, Result, checkpoint, custom_vjp, prelude::*, value_and_grad_with_aux, vjp};

use crate::support::{assert_fails, on_both};

type Function<'a> = &'a dyn Fn(&Tensor) -> Result<Tensor>;

fn cube(x: &Tensor) -> Result<Tensor> {
    x.mul(x)?.mul(x)?.sum(..)
}

/// The derivative of the given order.
fn derivative(order: usize, x: &Tensor, function: Function) -> Result<Tensor> {
    if order == 0 { function(x) } else { grad(x, |x| derivative(order - 1, x, function)) }
}

#[test]
fn gradients_nest_to_any_order() -> Result<()> {
    let x = Device::cpu().tensor(2f32)?;
    for (order, expected) in [8.0, 12.0, 12.0, 6.0, 0.0, 0.0].into_iter().enumerate() {
        assert_eq!(derivative(order, &x, &cube)?.item::<f32>()?, expected);
    }
    // The inner gradient is 1, and must not take the outer variable for its own.
    assert_eq!(grad(&x, |x| x.mul(grad(x, |y| x.add(y))?))?.item::<f32>()?, 1.0);
    Ok(())
}

#[test]
fn named_parameters_get_named_gradients() {
    on_both(|device| {
        let (shared, x) = (device.tensor([1f32, 2.0])?, device.tensor([3f32, 4.0])?);
        let named = [("a", shared.clone()), ("b", shared.clone()), ("unused", x.clone()), ("zeros", x.zeros_like()?)];
        let params: BTreeMap<String, Tensor> = named.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let (loss, grads, aux) = value_and_grad_with_aux(&params, |params| {
            // One tensor under two names, and captured too, is three things.
            let hidden = params["a"].mul(&x)?.add(params["b"].mul(&shared)?)?.add(params["zeros"].mul(&x)?)?;
            Ok((hidden.sum(..)?, hidden))
        })?;
        assert_eq!((loss.item::<f32>()?, aux.to_vec::<f32>()?), (16.0, vec![4.0, 12.0]));
        let found: Vec<_> = grads.values().map(Tensor::to_vec::<f32>).collect::<Result<_>>()?;
        assert_eq!(found, [[3.0, 4.0], [1.0, 2.0], [0.0, 0.0], [3.0, 4.0]]);
        Ok(())
    });
}

#[test]
fn saved_values_survive_reads_and_updates() {
    on_both(|device| {
        let slope = grad(&device.tensor([1f32, 2.0])?, |x| {
            let tripled = x.mul(3)?.eval()?;
            let squares = tripled.square()?.sum(..)?;
            assert_eq!(squares.item::<f32>()?, 45.0);
            // Nothing but the tape holds the operand of the square, which this would otherwise overwrite.
            tripled.assign(&[(..1).into()], 100)?.eval()?.sum(..)?.add(squares)
        })?;
        assert_eq!(slope.to_vec::<f32>()?, [18.0, 39.0]);
        Ok(())
    });
}

#[test]
fn a_chain_of_any_length_has_a_gradient() -> Result<()> {
    let x = Device::cpu().tensor(1f64)?;
    let slope = grad(&x, |x| (0..20_000).try_fold(x.clone(), |y, _| y.neg()?.neg()?.add(x)))?;
    assert_eq!(slope.item::<f64>()?, 20_001.0);
    Ok(())
}

#[test]
fn a_pullback_can_be_called_again_and_differentiated() -> Result<()> {
    let device = Device::cpu();
    let (x, y) = (device.tensor([1f32, 2.0])?, device.tensor(3f32)?);
    let ((product, _), pullback) = vjp(&(x.clone(), y), |(x, y)| Ok((x.mul(y)?, x.argmax(0)?.stop_gradient()?)))?;
    assert_eq!(product.to_vec::<f32>()?, [3.0, 6.0]);
    let pull = |grad: &Tensor| pullback.call(&(grad.clone(), device.tensor(0)?));
    for scale in [1.0, 2.0] {
        let (for_x, for_y) = pull(&device.tensor([scale, 0f32])?)?;
        assert_eq!((for_x.to_vec::<f32>()?, for_y.item::<f32>()?), (vec![3.0 * scale, 0.0], scale));
    }
    assert_eq!(grad(&x, |grad| Ok(pull(grad)?.1))?.to_vec::<f32>()?, [1.0, 2.0]);
    assert_fails(pullback.call(&x), ErrorKind::Argument, "vjp: there must be a gradient for each output: 2, not 1");
    assert_fails(pull(&x.sum(..)?), ErrorKind::Shape, "output 0 has the shape [], and must have [2]");
    assert_fails(pull(&x.to_dtype(DType::F16)?), ErrorKind::DType, "output 0 is float16, and must be float32");
    Ok(())
}

#[test]
fn a_custom_rule_stands_for_the_gradient_at_every_order() -> Result<()> {
    let x = Device::cpu().tensor(2f32)?;
    // The result is the input, but its slope is said to be the cube.
    let claimed = |x: &Tensor| custom_vjp(x, |x| Ok(x.clone()), |x, _, grad| cube(x)?.mul(grad));
    for (order, expected) in [2.0, 8.0, 12.0].into_iter().enumerate() {
        assert_eq!(derivative(order, &x, &claimed)?.item::<f32>()?, expected);
    }
    let misshapen = |x: &Tensor| custom_vjp(x, Tensor::exp, |_, _, grad| grad.unsqueeze(0));
    assert_fails(grad(&x, misshapen), ErrorKind::Shape, "custom_vjp: the gradient of input 0 has the shape [1]");
    let capturing = |y: &Tensor| custom_vjp(&x, |x| x.mul(y), |_, _, grad| Ok(grad.clone()));
    assert_fails(grad(&x, capturing), ErrorKind::Argument, "custom_vjp: the function captures a tensor");
    Ok(())
}

#[test]
fn a_checkpoint_changes_no_derivative() -> Result<()> {
    let x = Device::cpu().tensor(0.7f64)?;
    let plain = |x: &Tensor| x.sin()?.mul(x)?.exp()?.mul(x.cos()?);
    let nested = |x: &Tensor| {
        let captured = x.clone();
        let [a, b] = checkpoint(&x.sin()?, move |y| {
            Ok([checkpoint(&y.mul(&captured)?, Tensor::exp)?, grad(&captured, Tensor::sin)?])
        })?;
        a.mul(b)
    };
    for order in 0..4 {
        let (a, b) = (derivative(order, &x, &plain)?.item::<f64>()?, derivative(order, &x, &nested)?.item::<f64>()?);
        assert!((a - b).abs() < 1e-12, "order {order}: {a} and {b}");
    }
    let leaking = |x: &Tensor| {
        let leaked = Arc::new(Mutex::new(Vec::new()));
        let inside = Arc::clone(&leaked);
        checkpoint(x, move |x| x.exp().inspect(|y| inside.lock().unwrap().push(y.clone())))?;
        leaked.lock().unwrap()[0].sin()
    };
    assert_fails(
        grad(&x, leaking),
        ErrorKind::Argument,
        "checkpoint: a tensor that the function made was used outside",
    );
    Ok(())
}

#[test]
fn gradients_go_inside_compile_and_through_it() {
    on_both(|device| {
        let step = compile(|x| Ok(vec![x[0].sub(grad(&x[0], |x| checkpoint(x, cube))?)?]));
        for (x, expected) in [(2f32, -10.0), (1.0, -2.0)] {
            assert_eq!(step.call([device.tensor(x)?])?[0].item::<f32>()?, expected);
        }
        let (compiled, x) = (compile(|x| Ok(vec![cube(&x[0])?])), device.tensor(3f32)?);
        assert_eq!(compiled.call([x.clone()])?[0].item::<f32>()?, 27.0);
        assert_eq!(grad(&x, |x| compiled.call([x.mul(2)?])?[0].neg())?.item::<f32>()?, -216.0);
        let capturing = |y: &Tensor| Ok(compile(|x| Ok(vec![x[0].mul(y)?])).call([x.clone()])?.remove(0));
        assert_fails(grad(&x, capturing), ErrorKind::Argument, "compile: the function captures a tensor");
        Ok(())
    });
}

#[test]
fn a_gradient_that_does_not_exist_is_an_error_that_names_the_op() -> Result<()> {
    let x = Device::cpu().tensor([1f32, 2.0])?;
    let elsewhere = Device::cpu();
    let programs: [(&str, Function); _] = [
        ("argmax", &|x| x.argmax(0)),
        ("argmin", &|x| x.argmin(0)?.add(1)?.to_dtype(DType::F32)?.mul(x)?.sum(..)),
        ("bitcast", &|x| x.bitcast(DType::U32)?.bitwise_and(0x7fff_ffff)?.bitcast(DType::F32)?.sum(..)),
        ("quantize_dynamic", &|x| {
            let (codes, scale) = x.quantize_dynamic(DType::I8, Default::default())?;
            codes.dequantize(&scale, Default::default())?.sum(..)
        }),
        ("to_device", &|x| x.to_device(&elsewhere)?.sum(..)),
    ];
    for (op, program) in programs {
        assert_fails(grad(&x, program), ErrorKind::Argument, &format!("{op}: this op has no gradient"));
    }
    // As an index, a mask or a constant, the same results are in no gradient's way.
    let slope = grad(&x, |x| {
        let best = x.argmax(0)?;
        x.index_select(0, &best)?
            .mul(best.stop_gradient()?.to_dtype(DType::F32)?)?
            .mul(best.eq(1)?.to_dtype(DType::F32)?)
    })?;
    assert_eq!(slope.to_vec::<f32>()?, [0.0, 1.0]);

    assert_fails(grad(&x, Tensor::exp), ErrorKind::Shape, "grad: the function gives a tensor of [2], not one number");
    assert_fails(grad(&x, |x| x.sum(..)?.gt(0)), ErrorKind::DType, "grad: the function gives bool");
    assert_fails(grad(&x.to_dtype(DType::I8)?, cube), ErrorKind::DType, "grad: input 0 is int8 [2]");
    Ok(())
}

#[test]
fn empty_and_complex_inputs_have_gradients() -> Result<()> {
    let device = Device::cpu();
    let inputs =
        [device.zeros(&[3, 0], DType::F32)?, device.ones(&[0, 2], DType::F32)?, device.ones(&[2], DType::F32)?];
    let grads = grad(&inputs, |[a, b, bias]| a.matmul(b)?.add(bias)?.sum(..))?;
    assert_eq!((grads[0].shape(), grads[1].shape()), (&[3, 0][..], &[0, 2][..]));
    assert_eq!(grads[2].to_vec::<f32>()?, [3.0, 3.0]);

    // The gradients of the two parts, as in PyTorch.
    let z = device.tensor([Complex::new(0f32, -4.0), Complex::new(0.0, 0.0)])?;
    assert_eq!(
        grad(&z, |z| z.abs()?.sum(..))?.to_vec::<Complex<f32>>()?,
        [Complex::new(0.0, -1.0), Complex::new(0.0, 0.0)]
    );
    Ok(())
}

#[test]
fn activations_have_finite_slopes_far_from_zero() -> Result<()> {
    let x = Device::cpu().tensor([-1e4f32, -100.0, 100.0, 1e4])?;
    let gates: [fn(&Tensor) -> Result<Tensor>; _] =
        [Tensor::softplus, Tensor::mish, Tensor::silu, Tensor::gelu, Tensor::gelu_tanh, |x| x.elu(1.0)];
    for gate in gates {
        let slope = |x: &Tensor| grad(x, |x| gate(x)?.sum(..));
        let error =
            slope(&x)?.sub(x.gt(0)?.to_dtype(DType::F32)?)?.abs()?.add(grad(&x, |x| slope(x)?.sum(..))?.abs()?)?;
        assert!(error.max(..)?.item::<f32>()? < 1e-30, "{error}");
    }
    Ok(())
}
