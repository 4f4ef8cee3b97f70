//! Cases sized to reach each form of each kernel, with sizes that leave its tiles partly empty.

use super::{
    Case, Data,
    Fill::{Positive, Unit, Whole, Wild},
    Tolerance::{Absolute, Equal, Exact, Summed},
};
use crate::{
    Attention, Conv,
    DType::{self, BF16, Bool, F16, F32, F64, Float4E2M1Fn, I2, I32, I64, U4},
    Result, Tensor, keep,
};

/// Every form of every kernel.
pub fn kernels() -> Vec<Case> {
    [
        maps(),
        packed(),
        reductions(),
        rows(),
        products(),
        convolutions(),
        scatters(),
        attention(),
        super::gradients::attention(true),
        super::serving::cases(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn maps() -> Vec<Case> {
    let mut cases = vec![
        Case::new("map/chain", Absolute, |data| {
            let [x, a, b] = [&[33, 68][..], &[68], &[33, 1]].map(|shape| data.floats(shape));
            x.clone()?.mul(a?)?.add(b?)?.gelu()?.mul(x?)
        }),
        Case::new("map/each step rounds", Exact, |data| data.floats(&[99])?.mul(1.1)?.add(1000.0)?.sub(1000.0)),
        Case::new("map/each narrow step rounds", Exact, |data| {
            data.tensor(&[99], BF16, Unit)?.mul(1.1)?.add(30.0)?.sub(30.0)
        }),
        Case::new("map/in place", Exact, |data| data.floats(&[300_001])?.mul(3)?.to_dtype(I32)),
        Case::new("map/forty inputs", Equal, |data| {
            (0..40).try_fold(data.floats(&[7, 9])?, |sum, _| sum.add(data.floats(&[7, 9])?))
        }),
        Case::new("map/long chain", Equal, |data| (0..200).try_fold(data.floats(&[5])?, |x, step| x.add(step))),
        Case::new("map/embedding", Exact, |data| {
            data.tensor(&[50, 64], BF16, Wild)?.index_select(0, &data.tensor(&[9], I32, Whole(0, 50))?)?.to_dtype(F32)
        }),
    ];
    for (shape, dtype) in
        [(&[132, 200][..], F32), (&[131, 197], F16), (&[2, 67, 3, 65], Bool), (&[130, 135], I64), (&[133, 129], U4)]
    {
        cases.push(Case::new(format!("transpose/{dtype} {shape:?}"), Exact, move |data| {
            let x = data.tensor(shape, dtype, Wild)?.transpose(-1, if shape.len() > 2 { 1 } else { 0 })?;
            data.tensor(x.shape(), Bool, Unit)?.where_cond(&x, 0)
        }));
    }
    cases
}

/// Types that share words, at odd lengths and offsets.
fn packed() -> Vec<Case> {
    let program = |dtype: DType| {
        Case::new(format!("packed/{dtype}"), Exact, move |data| {
            let (x, y) = (data.tensor(&[7, 13], dtype, Wild)?, data.tensor(&[3, 13], dtype, Wild)?);
            let joined = Tensor::concat(
                &[&x.slice(0, 1..)?, &y, &x.slice(1, 1..8)?.slice(0, ..1)?.tile(&[1, 2])?.slice(1, 1..)?],
                0,
            )?
            .t()?;
            let scattered =
                joined.index_put(1, &data.tensor(&[5], I32, Whole(0, 10))?, data.tensor(&[13, 5], dtype, Wild)?)?;
            scattered.flatten()?.slice(0, 3..)
        })
    };
    [I2, U4, Float4E2M1Fn].map(program).into()
}

fn convolutions() -> Vec<Case> {
    // The input and weight; stride, padding, dilation and groups; the dtype; and whether channels are last.
    let forms = [
        ([2, 5, 13, 11], [19, 5, 3, 3], [1, 1, 1, 1], F32, false),
        ([2, 8, 13, 12], [20, 8, 3, 2], [2, 2, 2, 1], F32, true),
        ([2, 6, 9, 10], [24, 3, 3, 3], [1, 1, 1, 2], F16, false),
        ([1, 8, 9, 10], [16, 8, 3, 3], [1, 1, 1, 1], F16, true),
        ([2, 7, 12, 16], [14, 1, 3, 3], [1, 1, 1, 7], F32, false),
        ([1, 20, 9, 9], [2, 20, 3, 3], [2, 1, 1, 1], BF16, false),
        ([3, 12, 5, 8], [10, 12, 1, 1], [1, 0, 1, 1], F32, false),
    ];
    let form = |(input, weight, [stride, padding, dilation, groups], dtype, channels_last): (
        [usize; 4],
        [usize; 4],
        [usize; 4],
        DType,
        bool,
    )| {
        Case::new(format!("conv/{dtype} {input:?} {weight:?}"), Summed, move |data| {
            let mut x = data.tensor(&input, dtype, Unit)?;
            if channels_last {
                x = x.permute(&[0, 2, 3, 1])?.contiguous()?.eval()?.permute(&[0, 3, 1, 2])?;
            }
            let options = Conv {
                stride: vec![stride],
                padding: vec![padding],
                dilation: vec![dilation],
                groups,
                ..Conv::default()
            };
            x.conv2d(&data.tensor(&weight, dtype, Unit)?, options)
        })
    };
    forms.map(form).into()
}

fn scatters() -> Vec<Case> {
    vec![
        Case::new("scatter/many repeats", Equal, |data| {
            data.floats(&[7])?.zeros_like()?.scatter_add(
                0,
                &data.tensor(&[3001], I64, Whole(-2, 2))?,
                data.tensor(&[3001], F32, Whole(-9, 9))?,
            )
        }),
        Case::new("scatter/last wins", Exact, |data| {
            data.tensor(&[40, 8], F16, Wild)?.index_put(
                0,
                &data.tensor(&[700], U4, Whole(0, 16))?,
                data.tensor(&[700, 8], F16, Wild)?,
            )
        }),
    ]
}

fn reductions() -> Vec<Case> {
    let shapes = [
        ([1500, 3], 1),
        ([37, 101], 1),
        ([5, 1000], 1),
        ([3, 5001], 1),
        ([1, 300_001], 1),
        ([7, 1030], 0),
        ([300, 21], 0),
        ([1001, 132], 0),
    ];
    let mut cases = Vec::new();
    for (shape, axis) in shapes {
        let name = format!("{shape:?} axis {axis}");
        cases.push(Case::new(format!("reduce/sum {name}"), Summed, move |data| {
            data.tensor(&shape, F32, Positive)?.square()?.mean(axis)
        }));
    }
    cases.extend([
        Case::new("reduce/max split", Exact, |data| data.tensor(&[2, 70_001], F16, Unit)?.sub(2)?.max(1)),
        Case::new("reduce/min integers", Exact, |data| data.tensor(&[701, 131], I32, Whole(5, 1 << 30))?.min(0)),
        Case::new("reduce/sum float64 split", Summed, |data| data.tensor(&[70_001], F64, Positive)?.sum(0)),
        Case::new("reduce/max int64 columns", Exact, |data| data.tensor(&[90, 33], I64, Wild)?.max(0)),
        Case::new("reduce/argmax", Exact, |data| data.floats(&[49_152])?.argmax(0)),
        Case::new("reduce/variance", Summed, |data| data.floats(&[9, 1500])?.add(5)?.var(1, 1)),
    ]);
    cases
}

fn rows() -> Vec<Case> {
    let mut cases = Vec::new();
    for (shape, dtype) in [([1100, 10], F32), ([37, 101], F16), ([5, 1000], F32), ([3, 4096], BF16), ([2, 9001], F32)] {
        cases.push(Case::new(format!("rows/softmax {dtype} {shape:?}"), Summed, move |data| {
            data.tensor(&shape, dtype, Unit)?.mul(8)?.softmax(-1)
        }));
    }
    cases.extend([
        Case::new("rows/layer_norm", Summed, |data| {
            data.floats(&[3, 7, 768])?.layer_norm(Some(&data.floats(&[768])?), Some(&data.floats(&[768])?), 1e-5)
        }),
        Case::new("rows/large columns", Summed, |data| data.floats(&[300, 260])?.softmax(0)),
        Case::new("rows/into a slice", Exact, |data| {
            let x = data.floats(&[6, 30])?;
            data.floats(&[9, 30])?.slice_update(0, 2, &x.sub(x.max(keep(1))?)?)
        }),
    ]);
    cases
}

/// A stored `[batch, rows, columns]`, or the transpose of one.
pub(super) fn matrix(
    data: &mut Data,
    [batch, rows, columns]: [usize; 3],
    dtype: DType,
    transposed: bool,
) -> Result<Tensor> {
    if transposed {
        data.tensor(&[batch, columns, rows], dtype, Unit)?.t()
    } else {
        data.tensor(&[batch, rows, columns], dtype, Unit)
    }
}

fn products() -> Vec<Case> {
    // Batch, m, n and k; the dtype; and which operands are transposed.
    let forms = [
        ([2, 33, 47, 19], F32, [false, false]),
        ([1, 36, 40, 32], F32, [true, true]),
        ([1, 21, 35, 50], I32, [true, false]),
        ([32, 70, 100, 21], BF16, [false, true]),
        ([32, 132, 200, 32], F32, [false, false]),
        ([1, 19, 22, 5003], F32, [false, true]),
        ([2, 33, 47, 19], F16, [false, false]),
        ([1, 36, 40, 64], F16, [true, true]),
        ([32, 132, 136, 40], F16, [false, true]),
        ([1, 17, 20, 2500], F16, [true, false]),
        ([1, 1, 37, 101], F32, [false, true]),
        ([2, 3, 50, 576], BF16, [false, true]),
        ([1, 1, 4099, 200], F16, [false, true]),
        ([1, 2, 11, 20_001], F32, [false, true]),
        ([1, 1, 1001, 30], I32, [false, false]),
        ([3, 2, 100, 333], F16, [false, false]),
        ([1, 1, 12, 20_000], F32, [false, false]),
        ([500, 3, 3, 3], F32, [false, false]),
        ([2, 11, 37, 19], F64, [true, false]),
        ([1, 1, 12, 5000], I64, [false, true]),
    ];
    let form = |([batch, m, n, k], dtype, [left, right]): ([usize; 4], DType, [bool; 2])| {
        let layout = [left, right].map(|transposed| if transposed { "t" } else { "n" }).concat();
        Case::new(format!("matmul/{dtype} {batch}x{m}x{n}x{k} {layout}"), Summed, move |data| {
            let product =
                matrix(data, [batch, m, k], dtype, left)?.matmul(&matrix(data, [batch, k, n], dtype, right)?)?;
            product.maximum(data.tensor(&[n], dtype, Unit)?.sub(4)?)
        })
    };
    let mut cases = Vec::from(forms.map(form));
    cases.extend([
        Case::new("matmul/bias and activation", Summed, |data| {
            data.floats(&[40, 30])?.matmul(&data.floats(&[30, 52])?)?.add(data.floats(&[52])?)?.gelu()
        }),
        Case::new("matmul/merged heads", Summed, |data| {
            data.floats(&[3, 20, 8])?.transpose(0, 1)?.reshape(&[20, 24])?.matmul(&data.floats(&[24, 16])?)
        }),
        Case::new("matmul/norm before matvec", Summed, |data| {
            let weight = data.tensor(&[90, 576], BF16, Unit)?.to_dtype(F32)?;
            data.floats(&[2, 576])?.rms_norm(Some(&data.floats(&[576])?), 1e-5)?.matmul(&weight.t()?)
        }),
        Case::new("matmul/subnormal float16", Summed, |data| {
            data.floats(&[1, 40])?.matmul(&data.tensor(&[40, 12], F16, Unit)?.mul(1e-5)?.eval()?.to_dtype(F32)?)
        }),
    ]);
    cases
}

fn attention() -> Vec<Case> {
    // Queries, keys, depth and width; the dtype; whether it is causal and whether it is masked.
    let forms = [
        ([70, 70, 64, 64], F16, true, false),
        ([17, 45, 10, 70], F32, false, true),
        ([40, 21, 8, 8], F32, true, false),
        ([1, 300, 64, 64], BF16, true, false),
        ([3, 50, 133, 7], F32, true, true),
        ([2, 2100, 16, 18], F32, false, false),
        ([2, 9, 520, 4], F32, true, false),
    ];
    let form = |([queries, keys, depth, width], dtype, causal, masked): ([usize; 4], DType, bool, bool)| {
        Case::new(format!("attention/{dtype} {queries}x{keys}x{depth}x{width}"), Summed, move |data| {
            let length = data.tensor(&[2], I32, Whole(keys as i32 / 2, keys as i32 + 1))?;
            let exists = data.device().iota(keys)?.reshape(&[keys, 1])?.lt(length.reshape(&[2, 1, 1, 1])?)?;
            // What lies past the length must not matter.
            let mut cache =
                |last: usize| exists.where_cond(data.tensor(&[2, 2, keys, last], dtype, Unit)?, f32::NAN)?.eval();
            let (key, value) = (cache(depth)?, cache(width)?);
            let mask = masked.then(|| data.tensor(&[queries, keys], Bool, Unit)).transpose()?;
            let query = data.tensor(&[2, queries, 4, depth], dtype, Unit)?.transpose(1, 2)?;
            query.attention(
                &key,
                &value,
                Attention { causal, mask, length: Some(length), scale: Some(1.0), ..Attention::default() },
            )
        })
    };
    forms.map(form).into()
}
