//! Products in each form that an accelerator takes, for a device whose routing is `Always`.
//!
//! Most operands are small whole numbers. Any matrix unit sums those exactly, so these cases keep
//! the usual tolerance, and a single misplaced term shows.

use super::{
    Case, Data,
    Fill::{self, Positive, Unit, Whole},
    Tolerance::{Equal, Summed, SummedIn14Bits},
};
use crate::{
    DType::{self, BF16, F16, F32, Float8E4M3Fn as E4M3, Float8E5M2 as E5M2},
    Result, ScaledMatmul, Tensor,
    accelerator::SHARED_BYTES,
};

const SMALL: Fill = Whole(-3, 4);

/// The rows, terms and columns of a product: one that needs no padding, and one that needs all of it.
const EVEN: [usize; 3] = [80, 96, 48];
const ODD: [usize; 3] = [67, 131, 45];

/// Every form of operand, scale, bias and result.
pub fn accelerated() -> Vec<Case> {
    [scaled(), halves(), layouts(), sequences()].into_iter().flatten().collect()
}

fn operands(data: &mut Data, [m, k, n]: [usize; 3], dtypes: [DType; 2], fill: Fill) -> Result<[Tensor; 2]> {
    Ok([data.tensor(&[m, k], dtypes[0], fill)?, data.tensor(&[n, k], dtypes[1], fill)?.t()?])
}

fn product([lhs, rhs]: &[Tensor; 2]) -> Result<Tensor> {
    lhs.to_dtype(F32)?.matmul(&rhs.to_dtype(F32)?)
}

/// A scale for the whole of an operand, or one for each row or column.
#[derive(Clone, Copy, Debug)]
enum Scale {
    One(DType),
    Each(DType),
}

fn scaled() -> Vec<Case> {
    use Scale::{Each, One};
    let forms = [
        (EVEN, [E4M3, E4M3], [One(F32), One(F32)], None, BF16),
        (ODD, [E4M3, E4M3], [One(F32), One(F32)], Some(BF16), BF16),
        (ODD, [E5M2, E4M3], [One(BF16), One(F32)], Some(F16), F16),
        (EVEN, [E4M3, E5M2], [One(F32), One(F32)], Some(BF16), F32),
        (EVEN, [E4M3, E4M3], [Each(F32), Each(F32)], Some(BF16), BF16),
        (ODD, [E4M3, E4M3], [Each(F32), Each(BF16)], None, F32),
        (EVEN, [E4M3, E4M3], [One(F32), Each(F32)], None, F16),
        ([1, 160, 200], [E4M3, E4M3], [One(F32), One(F32)], None, F32),
        (ODD, [E4M3, E4M3], [One(F32), One(F32)], None, E4M3),
        // A WGSL kernel finishes these.
        (ODD, [E4M3, E4M3], [One(F32), One(F32)], Some(F32), BF16),
        (EVEN, [E4M3, E4M3], [One(F32), One(F32)], None, E5M2),
    ];
    let case = |(sizes @ [m, _, n], dtypes, scales, bias, output): ([usize; 3], _, [Scale; 2], Option<DType>, _)| {
        let [lhs, rhs]: [DType; 2] = dtypes;
        let bias_name = bias.map_or("no", DType::name);
        Case::new(
            format!("cuda/{lhs} by {rhs} {sizes:?}, {scales:?}, {bias_name} bias, to {output}"),
            Summed,
            move |data| {
                let matrices = operands(data, sizes, dtypes, SMALL)?;
                let mut scale = |scale: Scale, shape: [usize; 2]| match scale {
                    One(dtype) => data.tensor(&[], dtype, Positive),
                    Each(dtype) => data.tensor(&shape, dtype, Positive),
                };
                let scales = [scale(scales[0], [m, 1])?, scale(scales[1], [1, n])?];
                let bias = bias.map(|dtype| data.tensor(&[n], dtype, Unit)).transpose()?;
                let options = ScaledMatmul { bias, dtype: Some(output), ..ScaledMatmul::default() };
                matrices[0].scaled_matmul(&matrices[1], &scales[0], &scales[1], options)
            },
        )
    };
    let mut cases = Vec::from(forms.map(case));
    cases.extend([
        Case::new("cuda/long sums of fractions", SummedIn14Bits, |data| {
            product(&operands(data, [33, 4099, 32], [E4M3; 2], Unit)?)
        }),
        Case::new("cuda/saturation", Equal, |data| {
            product(&operands(data, EVEN, [E4M3; 2], SMALL)?)?.mul(8)?.to_dtype(E4M3)
        }),
        Case::new("cuda/NaN and infinity", Equal, |data| {
            let [lhs, rhs] = operands(data, ODD, [E5M2, E4M3], SMALL)?;
            let specials = data.device().tensor([[f32::NAN], [f32::INFINITY]])?.to_dtype(E5M2)?;
            let lhs = Tensor::concat(&[&lhs.slice(0, ..2)?.slice(1, 1..)?, &specials], 1)?.tile(&[20, 1])?;
            product(&[lhs, rhs])
        }),
    ]);
    cases
}

fn halves() -> Vec<Case> {
    let linear = |(dtype, sizes): (DType, [usize; 3])| {
        Case::new(format!("cuda/linear {dtype} {sizes:?}"), Summed, move |data| {
            let [x, weight] = operands(data, sizes, [dtype; 2], Unit)?;
            x.linear(&weight.t()?, Some(&data.tensor(&[sizes[2]], dtype, Unit)?))
        })
    };
    let mut cases = Vec::from([(BF16, EVEN), (F16, ODD)].map(linear));
    cases.extend([
        Case::new("cuda/a factor and a float32 bias", Summed, |data| {
            product(&operands(data, ODD, [BF16; 2], Unit)?)?.mul(-0.3)?.add(data.floats(&[ODD[2]])?)
        }),
        Case::new("cuda/a bias for each row", Summed, |data| {
            product(&operands(data, [48, 32, 48], [F16; 2], Unit)?)?.add(data.floats(&[48, 1])?)
        }),
        Case::new("cuda/a result that is used twice", Equal, |data| {
            let y = product(&operands(data, EVEN, [F16; 2], SMALL)?)?.mul(2)?;
            y.mul(&y)?.sub(&y)
        }),
        Case::new("cuda/into part of a tensor", Equal, |data| {
            let [lhs, rhs] = operands(data, EVEN, [BF16; 2], SMALL)?;
            data.tensor(&[100, EVEN[2]], BF16, Unit)?.slice_update(0, 7, &lhs.matmul(&rhs)?)
        }),
    ]);
    cases
}

/// Windows of a tensor that is large enough to be read where it lies, if they are aligned.
fn layouts() -> Vec<Case> {
    const SIDE: usize = 1536;
    const _: () = assert!((SIDE * SIDE) as u64 >= SHARED_BYTES);
    let windows = |(dtype, turned, start): (DType, [bool; 2], usize)| {
        Case::new(format!("cuda/{dtype} windows from {start}, turned {turned:?}"), Equal, move |data| {
            let ([m, k, n], stored) = (EVEN, data.tensor(&[251], dtype, SMALL)?);
            let stored = stored.tile(&[SIDE * SIDE / 251 + 1])?.slice(0, ..SIDE * SIDE)?.reshape(&[SIDE, SIDE])?;
            let stored = stored.contiguous()?.eval()?;
            let window = |top: usize, [rows, columns]: [usize; 2], turned: bool| {
                let cut = |rows, columns| stored.slice(0, top..top + rows)?.slice(1, start..start + columns);
                if turned { cut(columns, rows)?.t() } else { cut(rows, columns) }
            };
            product(&[window(3, [m, k], turned[0])?, window(200, [k, n], turned[1])?])
        })
    };
    let mut cases = Vec::from(
        [
            (BF16, [false, false], 0),
            (BF16, [true, true], 128),
            (F16, [false, true], 1),
            (E4M3, [false, true], 256),
            (E4M3, [true, false], 0),
        ]
        .map(windows),
    );
    cases.push(Case::new("cuda/reversed views in a batch", Equal, |data| {
        product(&[data.view(&[3, 23, 70], E4M3, SMALL)?, data.view(&[70, 37], E4M3, SMALL)?])
    }));
    cases
}

/// Products between which the GPU changes hands, or does not.
fn sequences() -> Vec<Case> {
    vec![
        Case::new("cuda/one product into the next", Equal, |data| {
            let [lhs, rhs] = operands(data, [1024, 16, 1024], [BF16; 2], SMALL)?;
            let last = data.tensor(&[1024, 16], BF16, SMALL)?;
            product(&[lhs.matmul(&rhs)?, last])
        }),
        Case::new("cuda/products and maps in turn", Equal, |data| {
            let [x, weight] = operands(data, [40, 32, 32], [F16; 2], SMALL)?;
            (0..6).try_fold(x, |x, _| x.matmul(&weight)?.sin()?.round()?.eval())
        }),
        Case::new("cuda/a weight that is updated in place", Equal, |data| {
            let mut matrices = operands(data, ODD, [F16; 2], SMALL)?;
            let before = product(&matrices)?.eval()?;
            let [lhs, rhs] = matrices;
            matrices = [lhs.slice_update(0, 5, &data.tensor(&[9, ODD[1]], F16, SMALL)?)?, rhs];
            product(&matrices)?.sub(before)
        }),
    ]
}
