//! Every mode of resizing, sampling and pooling, and the corners of activations and losses: values and
//! gradients against PyTorch.

use serde::Deserialize;
use wefter::{
    ClassLoss, ErrorKind, Filter, GridSample, Interpolation, Loss, Norm, Outside, Pool, Reduction, Resize, Result,
    prelude::*, vjp,
};

use super::{close, fixture, notes, wave};
use crate::support::{assert_all_pass, assert_fails};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Case {
    op: String,
    shape: Vec<usize>,
    result: Vec<usize>,
    size: Vec<usize>,
    scale: Vec<f64>,
    mode: String,
    padding: serde_json::Value,
    corners: bool,
    antialias: bool,
    stride: usize,
    dilation: Option<usize>,
    ceil: bool,
    count: bool,
    divisor: Option<usize>,
}

impl Case {
    /// The input that is differentiated. Those of pooling have ties, and those of activations hit each corner.
    fn input(&self, device: &Device) -> Result<Tensor> {
        let (x, dims) = (wave(device, &self.shape)?, self.shape.len() - 2);
        match &*self.op {
            "interpolate" | "avg_pool" | "soft_targets" => Ok(x),
            "grid_sample" => wave(device, &[&self.shape[..1], &vec![1; dims - 1], &[9, dims]].concat())?.mul(2.5),
            "max_pool" => x.round(),
            "binary_cross_entropy" => x.mul(2)?.clamp(0, 1),
            _ => device.arange(-6, 7, 0.5, DType::F32)?.reshape(&self.shape),
        }
    }

    fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let other = || x.stop_gradient()?.flip(&[0]);
        match &*self.op {
            "interpolate" => x.interpolate(&self.size, self.resize()),
            "grid_sample" => wave(x.device(), &self.shape)?.grid_sample(x, self.sampling()),
            "max_pool" => x.max_pool(&self.size, self.pool()),
            "avg_pool" => x.avg_pool(&self.size, self.pool()),
            "relu6" => x.relu6(),
            "hardsigmoid" => x.hardsigmoid(),
            "hardswish" => x.hardswish(),
            "hardshrink" => x.hardshrink(0.5),
            "celu" => x.celu(1.0),
            "binary_cross_entropy" => {
                x.binary_cross_entropy(&other()?.round()?, Loss { reduction: Reduction::None, weight: None })
            }
            "soft_targets" => {
                let weight = Some(wave(x.device(), &[13])?.abs()?);
                x.cross_entropy(
                    &other()?.softmax(1)?,
                    ClassLoss { weight, label_smoothing: 0.2, ..ClassLoss::default() },
                )
            }
            op => panic!("the fixture has the unknown op {op}"),
        }
    }

    fn resize(&self) -> Resize {
        let mode = match &*self.mode {
            "nearest" => Interpolation::Nearest,
            "nearest-exact" => Interpolation::NearestExact,
            "area" => Interpolation::Area,
            "linear" => Interpolation::Linear,
            _ => Interpolation::Cubic,
        };
        Resize { mode, scale: self.scale.clone(), align_corners: self.corners, antialias: self.antialias }
    }

    fn sampling(&self) -> GridSample {
        let mode = match &*self.mode {
            "nearest" => Filter::Nearest,
            "linear" => Filter::Linear,
            _ => Filter::Cubic,
        };
        let padding = match self.padding.as_str() {
            Some("zeros") => Outside::Zeros,
            Some("border") => Outside::Border,
            _ => Outside::Reflection,
        };
        GridSample { mode, padding, align_corners: self.corners }
    }

    fn pool(&self) -> Pool {
        Pool {
            stride: vec![self.stride],
            padding: vec![self.padding.as_u64().unwrap() as usize],
            dilation: self.dilation.into_iter().collect(),
            ceil_mode: self.ceil,
            count_include_pad: self.count,
            divisor: self.divisor,
        }
    }
}

#[test]
fn values_and_gradients_match_pytorch() {
    let device = Device::cpu();
    let (cases, results) =
        (Vec::<Case>::deserialize(&notes()["cases"]).unwrap(), &fixture(&device, "options")["results"]);
    let mut start = 0;
    let mut next = |shape: &[usize]| {
        let len: usize = shape.iter().product();
        start += len;
        results.narrow(0, start - len, len)?.reshape(shape)
    };
    let mut check = |case: &Case| {
        let x = case.input(&device)?;
        let expected = [next(&case.result)?, next(x.shape())?];
        let (y, pullback) = vjp(&x, |x| case.apply(x))?;
        let value = close(&y, &expected[0], 1e-5, 1.0).map_err(|why| format!("{case:?}: {why}"));
        let gradient = close(&pullback.call(&wave(&device, y.shape())?)?, &expected[1], 1e-5, 1.0);
        Result::Ok(value.and(gradient.map_err(|why| format!("the gradient of {case:?}: {why}"))))
    };
    assert_all_pass(
        cases.iter().map(|case| check(case).unwrap_or_else(|error: wefter::Error| Err(format!("{case:?}: {error}")))),
    );
}

#[test]
fn nearest_with_aligned_corners_rounds_and_infinities_stay_local() -> Result<()> {
    let device = Device::cpu();
    let aligned = Resize { align_corners: true, ..Resize::default() };
    assert_eq!(device.tensor([1u8, 2, 3])?.interpolate(&[5], aligned)?.to_vec::<u8>()?, [1, 2, 2, 3, 3]);
    let means = device.tensor([1.0, 3.0, f32::INFINITY, 5.0, 7.0])?.adaptive_avg_pool(&[3])?;
    assert_eq!(means.to_vec::<f32>()?, [2.0, f32::INFINITY, 6.0]);
    Ok(())
}

#[test]
fn a_masked_class_costs_nothing_and_an_ignored_row_has_no_gradient() -> Result<()> {
    let device = Device::cpu();
    let (logits, labels) =
        (device.tensor([[0.0, f32::NEG_INFINITY, 0.0], [1.0, 2.0, 3.0]])?, device.tensor([2i64, -100])?);
    let (loss, slopes) = value_and_grad(&logits, |x| x.cross_entropy(&labels, ClassLoss::default()))?;
    assert_eq!((loss.item()?, slopes.to_vec::<f32>()?), (2f32.ln(), vec![0.5, 0.0, -0.5, 0.0, 0.0, 0.0]));
    Ok(())
}

#[test]
fn bad_arguments_are_refused() -> Result<()> {
    use ErrorKind::{Argument, Index, Shape};
    let device = Device::cpu();
    let (x, three) = (wave(&device, &[2, 3, 4, 4])?, wave(&device, &[3])?);
    assert_fails(
        x.max_pool(&[2, 2], Pool { padding: vec![2], ..Pool::default() }),
        Argument,
        "max_pool: the padding [2]",
    );
    assert_fails(x.avg_pool(&[5, 5], Pool::default()), Shape, "avg_pool: a window that spans 5");
    assert_fails(x.max_pool(&[], Pool::default()), Shape, "max_pool: the size []");
    assert_fails(x.adaptive_avg_pool(&[0]), Shape, "adaptive_avg_pool: cannot resize");
    assert_fails(x.interpolate(&[], Resize::default()), Argument, "either a size or a scale");
    assert_fails(x.interpolate(&[], Resize { scale: vec![0.1], ..Resize::default() }), Shape, "to [2, 3, 4, 0]");
    assert_fails(x.grid_sample(&x, GridSample::default()), Shape, "the grid [2, 3, 4, 4] does not fit");
    assert_fails(x.group_norm(2, Norm::default()), Shape, "3 channels of [2, 3, 4, 4] do not divide into 2");
    assert_fails(x.batch_norm(&three, &x, Norm::default()), Shape, "batch_norm: the variance has the shape");
    let single = three.unsqueeze(0)?;
    assert_fails(single.batch_norm_training(&three, &three, 0.1, Norm::default()), Shape, "more than one value");
    assert_fails(x.select(0, 0)?.col2im(&[4, 4], &[2, 2], Conv::default()), Shape, "[batch, channels * 4, 9]");
    assert_fails(three.mse_loss(&single.t()?, Loss::default()), Shape, "mse_loss: the target has the shape [3, 1]");
    let loss = |labels: &[i32]| single.cross_entropy(&device.tensor(labels)?, ClassLoss::default())?.item::<f32>();
    assert_fails(loss(&[0, 1]), Shape, "cross_entropy: the labels [2] must be [1]");
    assert_fails(loss(&[3]), Index, "3 is out of range");
    assert_fails(loss(&[-1]), Index, "-1 is out of range");
    Ok(())
}
