//! What the serving ops promise beyond their values: memory, dispatches and refusals.

use wefter::{
    Calibration, ErrorKind, Quantization, Result, ScaledMatmul, ZeroPoints,
    cases::{Data, Fill},
    compile,
    prelude::*,
};

use crate::support::{assert_fails, count, on_both, open_gpu};

fn blocks(size: usize) -> Quantization {
    Quantization { block: vec![size], zero_point: None }
}

fn held(device: &Device) -> u64 {
    device.stats().bytes_live + device.stats().bytes_pooled
}

#[test]
fn quantised_weights_are_never_expanded() {
    on_both(|device| {
        let mut data = Data::new(device, "weights");
        let codes = data.tensor(&[2048, 96], DType::I4, Fill::Unit)?;
        // The second block is short.
        for block in [32, 64] {
            let weights = codes.dequantize(&data.floats(&[2048, 96usize.div_ceil(block)])?, blocks(block))?;
            let tied = |x: &[Tensor]| Ok(vec![weights.index_select(0, &x[0])?.linear(&weights, None)?.sum(1)?]);
            let (compiled, before) = (compile(tied), held(device));
            for tokens in [&[7][..], &[1, 2, 3, 4, 5, 6], &[9]] {
                let tokens = [device.tensor(tokens)?];
                assert_eq!(tied(&tokens)?[0].to_vec::<f32>()?, compiled.call(tokens)?[0].to_vec::<f32>()?);
            }
            let grown = held(device) - before;
            assert!(grown < codes.len() as u64, "{grown} bytes more with blocks of {block}");
        }
        Ok(())
    });
}

#[test]
fn weights_are_not_expanded_to_save_buffers() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "buffers");
    let mut weights =
        || data.tensor(&[2, 1024, 32], DType::I8, Fill::Unit)?.dequantize(&data.floats(&[1024, 1])?, blocks(0));
    let (keys, values, x, bias) = (weights()?, weights()?, data.floats(&[2, 32])?, data.floats(&[2, 1024])?);
    let before = held(&device);
    let options = Attention { length: Some(device.tensor(1000)?), ..Attention::default() };
    x.unsqueeze(1)?.attention(&keys, &values, options)?.eval()?;
    x.grouped_matmul(&keys.t()?, &device.tensor([1, 1])?, Some(&bias))?.eval()?;
    assert!(held(&device) - before < keys.len() as u64, "{:?}", device.stats());
    Ok(())
}

#[test]
fn scales_and_pages_add_no_pass_over_memory() -> Result<()> {
    let device = open_gpu(Tier::Native, false);
    let mut data = Data::new(&device, "passes");
    let (codes, scale) = (data.tensor(&[64, 64], DType::Float8E4M3Fn, Fill::Unit)?, data.floats(&[64, 2])?);
    let dispatches = |result: Result<Tensor>| count(&device, |stats| stats.dispatches, || result?.eval());
    let (row, options) = (scale.select(1, 0)?, ScaledMatmul { dtype: Some(DType::BF16), ..ScaledMatmul::default() });
    let biased = ScaledMatmul { bias: Some(row.clone()), ..options.clone() };
    assert_eq!(dispatches(codes.scaled_matmul(&codes.t()?, &row.unsqueeze(1)?, &row, biased)), 1);
    let by_block = ScaledMatmul { block: vec![32], rhs_block: vec![32, 1], ..options };
    assert_eq!(dispatches(codes.scaled_matmul(&codes.t()?, &scale, &scale.t()?, by_block)), 1);
    assert_eq!(dispatches(row.rms_norm(None, 1e-5)?.quantized_linear(&codes, &scale, Some(&row), blocks(32))), 1);

    let (pages, query) = (data.floats(&[64, 16, 2, 8])?, data.floats(&[1, 2, 1, 8])?);
    let (table, before) = (device.iota(64)?.unsqueeze(0)?, held(&device));
    assert_eq!(dispatches(query.paged_attention(&pages, &pages, &table, Attention::default())), 2);
    assert!(held(&device) - before < pages.len() as u64);
    Ok(())
}

#[test]
fn caches_are_written_in_place_and_routing_reads_nothing_back() {
    on_both(|device| {
        let mut data = Data::new(device, "caches");
        let (mut cache, mut pages, before) = (data.floats(&[2, 9, 4])?, data.floats(&[3, 6, 4])?, device.stats());
        for step in 0..3 {
            let (places, token) = (device.tensor([step, step + 5])?, data.floats(&[2, 1, 4])?);
            cache = cache.cache_update(1, &places, &token, None)?.eval()?;
            pages = pages.paged_update(&places, &token.squeeze(1)?)?.eval()?;
        }
        let experts = data.tensor(&[9, 2], DType::I32, Fill::Whole(0, 3))?;
        let (rows, sizes, places) = data.floats(&[9, 6])?.moe_dispatch(&experts, 3, Some(5))?;
        rows.grouped_matmul(&pages, &sizes, None)?.moe_combine(&places, &data.floats(&[9, 2])?)?.eval()?;
        assert_eq!((device.stats().copies, device.stats().readbacks), (before.copies, before.readbacks));
        Ok(())
    });
}

#[test]
fn a_block_that_cannot_be_scaled_comes_back_as_nan() {
    on_both(|device| {
        let x = device.tensor([[0.0, -0.0], [1.0, f32::NAN], [f32::INFINITY, 1.0], [3e38, 1.0], [1e-30, 0.0]])?;
        let (codes, scale) =
            x.quantize_dynamic(DType::I8, Calibration { block: vec![0], scale_dtype: Some(DType::F16) })?;
        let back = codes.dequantize(&scale, blocks(0))?.to_vec::<f32>()?;
        assert!(back[..2] == [0.0; 2] && back[2..8].iter().all(|x| x.is_nan()) && back[8..] == [0.0; 2], "{back:?}");
        Ok(())
    });
}

#[test]
fn unused_entries_of_a_page_table_may_hold_anything() {
    on_both(|device| {
        let pages = device.arange(0, 6, 1, DType::F32)?.reshape(&[3, 2, 1, 1])?;
        let attend = |table: [[i32; 2]; 1], length: i32| {
            let options = Attention { length: Some(device.tensor(length)?), ..Attention::default() };
            device
                .zeros(&[1; 4], DType::F32)?
                .paged_attention(&pages, &pages, &device.tensor(table)?, options)?
                .item::<f32>()
        };
        assert_eq!(attend([[2, -1]], 2)?, 4.5);
        assert_fails(attend([[2, -1]], 3), ErrorKind::Index, "-1 is out of range");
        assert_fails(attend([[2, 0]], 5), ErrorKind::Index, "between 0 and 4");
        Ok(())
    });
}

#[test]
fn positions_out_of_range_fail_the_read() {
    on_both(|device| {
        let (x, weights) = (device.ones(&[4, 2], DType::F32)?, device.ones(&[2, 2, 2], DType::F32)?);
        let fails = |result: Tensor, text| assert_fails(result.to_vec::<f32>(), ErrorKind::Index, text);
        fails(x.grouped_matmul(&weights, &device.tensor([3, 2])?, None)?, "5 is out of range");
        fails(x.grouped_matmul(&weights, &device.tensor([-1, 2])?, None)?, "-1 is out of range");
        fails(x.moe_dispatch(&device.tensor([[0], [1], [2], [1]])?, 2, None)?.0, "2 is out of range");
        fails(weights.clone().paged_update(&device.tensor([4])?, &x.select(0, 0)?)?, "4 is out of range");
        fails(weights.clone().cache_update(1, &device.tensor([0, 1])?, &weights, None)?, "1 is out of range");
        Ok(())
    });
}

#[test]
fn empty_operands_work() -> Result<()> {
    let device = Device::cpu();
    let (empty, one) = (device.zeros(&[0, 4], DType::F32)?, device.tensor(1f32)?);
    let (codes, scale, _) =
        empty.quantize_dynamic_affine(DType::U8, Calibration { block: vec![2], scale_dtype: None })?;
    assert_eq!((scale.shape(), codes.dequantize(&scale, blocks(2))?.shape()), (&[0, 2][..], &[0, 4][..]));
    assert_eq!(codes.t()?.scaled_matmul(&codes, &one, &one, ScaledMatmul::default())?.to_vec::<f32>()?, [0.0; 16]);
    let experts = device.zeros(&[0, 2], DType::I32)?;
    let (rows, sizes, places) = empty.moe_dispatch(&experts, 3, Some(1))?;
    assert_eq!(sizes.to_vec::<i32>()?, [0; 3]);
    let product = rows.grouped_matmul(&device.ones(&[3, 4, 5], DType::F32)?, &sizes, None)?;
    assert_eq!(product.moe_combine(&places, &one)?.shape(), [0, 5]);
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let device = Device::cpu();
    let (x, codes, one) = (device.ones(&[4, 8], DType::F32)?, device.ones(&[4, 8], DType::I8)?, device.tensor(1f32)?);
    assert_fails(codes.dequantize(&x.slice(1, ..2)?, Quantization::default()), ErrorKind::Shape, "in blocks of [1, 1]");
    assert_fails(codes.dequantize(&x.slice(1, ..2)?, blocks(3)), ErrorKind::Shape, "broadcasts to [4, 3]");
    assert_fails(codes.dequantize(&codes, blocks(1)), ErrorKind::DType, "a scale must be a float");
    let shifted = Quantization { block: vec![], zero_point: Some(codes.clone()) };
    assert_fails(x.quantize(&one, DType::U8, shifted.clone()), ErrorKind::DType, "the zero point is int8");
    assert_fails(x.quantize(&one, DType::Float8E5M2, shifted), ErrorKind::DType, "only integer codes");
    assert_fails(x.quantize(&one, DType::Bool, blocks(0)), ErrorKind::DType, "not bool");
    assert_fails(x.quantize_dynamic(DType::U8, Calibration::default()), ErrorKind::DType, "quantize_dynamic_affine");
    let options = ScaledMatmul::default();
    assert_fails(codes.scaled_matmul(&codes, &one, &one, options), ErrorKind::Shape, "scaled_matmul: cannot multiply");
    let along_the_sum = ZeroPoints { lhs: Some(codes.select(0, 0)?), rhs: None };
    assert_fails(codes.matmul_integer(&codes.t()?, along_the_sum), ErrorKind::Shape, "does not broadcast to [4, 1]");
    assert_fails(
        x.attention(&x, &x, Attention { window: Some(0), ..Attention::default() }),
        ErrorKind::Argument,
        "window of 0",
    );
    assert_fails(x.grouped_matmul(&x, &codes, None), ErrorKind::Shape, "[groups, k, n]");
    assert_fails(x.clone().cache_update(0, &codes, &x, None), ErrorKind::Shape, "the first axis is the batch");
    Ok(())
}
