//! `custom_kernel`: what a shader is given, and what becomes of mistakes.

use wefter::{
    DType::{F16, F32, F64, I32, U8, U32},
    ErrorKind, Result,
    cases::{Data, Fill},
    custom_vjp,
    prelude::*,
};

use super::each_thread;
use crate::support::{CORE, assert_fails, count, open_gpu};

#[test]
fn every_dtype_is_loaded_and_stored_through_its_codec() -> Result<()> {
    let dtypes: Vec<DType> =
        DType::ALL.iter().copied().filter(|dtype| dtype.bits() > 0).chain([DType::Raw(3)]).collect();
    // Several at a time, so that they are outputs of different dtypes too; and the narrowest alone.
    for group in dtypes.chunks(7).chain([&[DType::U2][..]]) {
        let copies = (0..group.len()).map(|n| format!("y{n}_store(i, x{n}_load(i)); z{n}_store(i, y{n}_load(i));"));
        let (mut kernel, mut inputs) = (CORE.custom_kernel(&each_thread(&copies.collect::<String>())), Vec::new());
        for (n, &dtype) in group.iter().enumerate() {
            let bytes = Data::new(&CORE, dtype.name()).tensor(&[dtype.bytes(15) as usize], U8, Fill::Whole(0, 120))?;
            let x = CORE.from_bytes(&bytes.to_bytes()?, &[3, 5], dtype)?;
            kernel = kernel.input(&format!("x{n}"), &x);
            kernel = kernel.output(&format!("y{n}"), &[3, 5], dtype).output(&format!("z{n}"), &[3, 5], dtype);
            inputs.push(x);
        }
        for (x, outputs) in inputs.iter().zip(kernel.launch(&[1])?.chunks(2)) {
            assert_eq!((outputs[1].shape(), outputs[1].dtype()), (x.shape(), x.dtype()));
            assert_eq!(outputs[1].to_bytes()?, x.to_bytes()?, "{}", x.dtype());
        }
    }
    Ok(())
}

#[test]
fn shapes_and_scalars_are_data() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let source = each_thread(
        "let sizes = array(x_len(), x_rank(), x_shape(0u), x_shape(1u), x_shape(7u), about_len());
        about_store(i, sizes[min(i, 5u)]);
        y_store(i, select(0.0, x_load(i) * scale_value() + f32(shift_value()), on_value()));
        wide_store(i, wefter_f64_add(big_value(), big_value()));",
    );
    let run = |x: &Tensor, scale: f64| {
        let kernel = device.custom_kernel(&source).input("x", x).scalar("scale", scale, F32).scalar("shift", -1, I32);
        let kernel = kernel.scalar("on", true, DType::Bool).scalar("big", 1e300, F64);
        kernel.output("y", x.shape(), F32).output("about", &[6], U32).output("wide", &[], F64).launch(&[1])
    };
    let x = device.tensor([[1f32, 2.0, 3.0], [4.0, 5.0, 6.0]])?;
    let outputs = run(&x.t()?, 10.0)?;
    assert_eq!(outputs[0].to_vec::<f32>()?, [9.0, 39.0, 19.0, 49.0, 29.0, 59.0]);
    assert_eq!(outputs[1].to_vec::<u32>()?, [6, 2, 3, 2, 1, 6]);
    assert_eq!(outputs[2].item::<f64>()?, 2e300);

    assert_eq!(count(&device, |stats| stats.pipelines, || run(&x.slice(0, 1..)?.flatten()?, 2.0)), 0);
    assert_eq!(run(&x, 1.0)?[0].to_vec::<f32>()?[1], 1.0);
    let plans = device.stats().plans;
    assert_eq!((run(&x, 3.0)?[0].to_vec::<f32>()?[1], device.stats().plans), (5.0, plans));

    device.begin_profile()?;
    assert_eq!(run(&x.slice(1, ..0)?, 1.0)?[1].to_vec::<u32>()?, [0, 2, 2, 0, 1, 6]);
    let profile = pollster::block_on(device.end_profile())?;
    assert!(profile.iter().any(|kernel| kernel.name == "custom_kernel" && kernel.wgsl.starts_with(&source)));
    Ok(())
}

#[test]
fn nothing_stale_shows_and_nothing_lands_outside() -> Result<()> {
    // The device fills each new buffer with ones, and the input's buffer is longer than it is.
    let source = each_thread(
        "if i >= 2u { y_store(i, x_load(i) + 10.0); }
        if i == 0u { let far = x_load4(0xfffffffeu); z_store(1u, far.z + far.w + 5.0); z_store4(0xffffffffu, vec4f(9.0)); }",
    );
    let kernel = CORE.custom_kernel(&source).input("x", &CORE.tensor([1f32, 2.0, 3.0])?.neg()?);
    let kernel = kernel.output("y", &[5], F32).output("z", &[3], F32);
    let outputs = kernel.launch(&[1])?;
    assert_eq!(outputs[0].to_vec::<f32>()?, [0.0, 0.0, 7.0, 10.0, 10.0]);
    assert_eq!(outputs[1].to_vec::<f32>()?, [0.0, 5.0, 0.0]);
    assert_eq!(kernel.launch(&[0])?[0].to_vec::<f32>()?, [0.0; 5]);
    Ok(())
}

#[test]
fn a_kernel_is_a_node_that_compiles_and_takes_a_gradient_rule() -> Result<()> {
    // The library has a `float` and a `p` of its own.
    let source = "const p = 3.0; fn float(x: f32) -> f32 { return wefter_f32_pow(x, p); }\n".to_owned()
        + &each_thread("y_store(i, float(a_load(i)) + 0.0 * b_load(i));");
    let cube = |x: &Tensor| {
        let kernel = CORE.custom_kernel(&source).input("a", x).input("b", x);
        Ok(kernel.output("y", x.shape(), F32).launch(&[1])?.remove(0))
    };
    let x = CORE.tensor([1f32, -2.0])?;
    let step = compile(|x| Ok(vec![cube(&x[0].add(1)?)?.neg()?]));
    assert_eq!(step.call(step.call([x.clone()])?)?[0].to_vec::<f32>()?, [343.0, -8.0]);

    assert_fails(grad(&x, |x| cube(x)?.sum(..)), ErrorKind::Argument, "custom_kernel: this op has no gradient");
    let slope = grad(&x, |x| custom_vjp(x, cube, |x, _, grad| x.square()?.mul(3)?.mul(grad))?.sum(..))?;
    assert_eq!(slope.to_vec::<f32>()?, [3.0, 12.0]);
    Ok(())
}

#[test]
fn a_mistake_in_the_shader_has_its_own_line_and_column_and_harms_nothing() -> Result<()> {
    let pending = CORE.tensor([1f32, 2.0])?.neg()?.eval()?;
    let launch = |source: &str| CORE.custom_kernel(source).output("y", &[2], F32).launch(&[1]);
    for (body, place, cause) in [
        ("y_store(i, 1.0)\n  y_store(i, 2.0);", "line 5, column 3: ", "expected `;`"),
        ("/* é */ y_store(i, x_load(i));", "line 4, column 20: ", "x_load"),
        ("\n  let wrong = 1.5f * i;", "line 5, column ", "Multiply"),
        ("y_store(i, 1u);", "line 4, column 12: ", "expected `f32`"),
        ("if i > 0u {", "after the end of the source", "fn"),
    ] {
        assert_fails(launch(&each_thread(body)), ErrorKind::Gpu, &format!("custom_kernel: {place}"));
        assert_fails(launch(&each_thread(body)), ErrorKind::Gpu, cause);
    }
    assert_fails(launch("@compute @workgroup_size(1) fn other() {}"), ErrorKind::Gpu, "entry point `main`");
    assert_fails(launch("@compute @workgroup_size(512) fn main() {}"), ErrorKind::Gpu, "512");
    assert_fails(launch("enable subgroups;"), ErrorKind::Limit, "this device has no subgroups");
    assert_eq!(launch(&each_thread("y_store(i, 4.0);"))?[0].add(pending)?.to_vec::<f32>()?, [3.0, 2.0]);
    Ok(())
}

#[test]
fn mistakes_in_the_call_are_explained() -> Result<()> {
    use ErrorKind::{Argument, DType as Dtype, Limit};
    let (source, x) = (each_thread(""), CORE.tensor([1f32])?);
    let kernel = || CORE.custom_kernel(&source).output("y", &[1], F16);
    assert_fails(Device::cpu().custom_kernel(&source).launch(&[1]), Argument, "write the op with generic");
    assert_fails(CORE.custom_kernel(&source).launch(&[1]), Argument, "there are no outputs");
    assert_fails(kernel().launch(&[65_536]), Limit, "each at most 65535");
    assert_fails(kernel().launch(&[]), Limit, "one to three counts");
    assert_fails(kernel().input("y", &x).launch(&[1]), Argument, "\"y\" must be a distinct name");
    assert_fails(kernel().input("a b", &x).launch(&[1]), Argument, "letters, digits and _");
    assert_fails(kernel().input("x", &Device::cpu().tensor([1])?).launch(&[1]), Argument, "different devices");
    assert_fails(kernel().output("text", &[1], DType::String).launch(&[1]), Dtype, "text is string");
    assert_fails(kernel().scalar("n", -1, U32).launch(&[1]), Dtype, "custom_kernel: uint32 cannot hold the scalar -1");
    assert_fails(kernel().output("z", &[1 << 20, 1 << 20], F32).launch(&[1]), Limit, "too large");
    let many = |count: usize| (0..count).fold(kernel(), |kernel, n| kernel.input(&format!("x{n}"), &x)).launch(&[1]);
    assert_fails(many(8), Limit, "8 inputs are more than the 7");
    assert_fails(many(200), Limit, "at most 85 tensors and scalars");
    Ok(())
}
