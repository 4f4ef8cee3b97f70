//! Counts that hold on any GPU, and stand in for timings where there is none.

use wefter::{Result, cases::Data, prelude::*};

use crate::support::{count, open_gpu};

type Program = fn(&Tensor, &Tensor) -> Result<Tensor>;

#[test]
fn each_of_these_is_one_dispatch() {
    // Each takes a [48, 200] and a [200].
    let programs: [(&str, Program); _] = [
        ("elementwise chain", |x, v| x.mul(v)?.add(1)?.gelu()?.mul(x)?.to_dtype(DType::F16)),
        ("chain through views", |x, v| x.exp()?.flip(&[1])?.slice(0, 1..)?.add(v)?.t()?.tanh()),
        ("softmax", |x, _| x.softmax(-1)),
        ("softmax over the first axis", |x, _| x.mul(2)?.softmax(0)),
        ("layer norm", |x, v| x.layer_norm(Some(v), Some(v), 1e-5)),
        ("rms norm", |x, v| x.add(v)?.rms_norm(Some(v), 1e-5)),
        ("a norm that is spelled out", |x, v| x.sub(x.mean(keep(1))?)?.div(x.std(keep(1), 0)?.add(1e-5)?)?.mul(v)),
        ("reduction between maps", |x, v| x.sub(v)?.square()?.sum(1)?.sqrt()),
        ("matmul with bias and activation", |x, v| x.t()?.matmul(x)?.add(v)?.gelu()),
        ("matvec after a norm", |x, v| v.rms_norm(None, 1e-5)?.matmul(&x.t()?)?.silu()),
        ("convolution with bias and activation", |x, v| {
            let weight = x.slice(0, ..12)?.slice(1, ..36)?.reshape(&[12, 4, 3, 3])?;
            let y = x.reshape(&[2, 4, 30, 40])?.conv2d(&weight, Conv { padding: vec![1], ..Conv::default() })?;
            y.add(v.slice(0, ..12)?.reshape(&[12, 1, 1])?)?.relu()
        }),
        ("depthwise convolution", |x, v| {
            let options = Conv { padding: vec![1], groups: 4, ..Conv::default() };
            x.reshape(&[2, 4, 30, 40])?.conv2d(&v.slice(0, ..36)?.reshape(&[4, 1, 3, 3])?, options)?.relu()
        }),
        ("padded pooling", |x, _| {
            x.reduce_window_max(&[3, 3], Window { padding: vec![1], ..Window::default() })?.neg()
        }),
        ("complex arithmetic", |x, v| x.complex(v)?.mul(x.complex(1)?)?.abs()),
        ("attention", |x, _| x.attention(x, x, Attention { causal: true, ..Attention::default() })),
    ];
    for tier in [Tier::Core, Tier::Native] {
        let device = open_gpu(tier, false);
        let mut data = Data::new(&device, "one dispatch");
        let (x, v) = (data.floats(&[48, 200]).unwrap(), data.floats(&[200]).unwrap());
        for (name, program) in programs {
            assert_eq!(
                count(&device, |stats| stats.dispatches, || program(&x, &v)?.eval()),
                1,
                "{name} on the {tier} tier"
            );
        }
    }
}

#[test]
fn a_hundred_lengths_need_at_most_four_pipelines() {
    let programs: [Program; 3] =
        [|x, y| x.mul(y)?.add(x.len())?.tanh(), |x, y| x.mul(y)?.sum(0), |x, y| x.add(y)?.softmax(0)];
    for (program, scale) in programs.into_iter().flat_map(|program| [(program, 1), (program, 37)]) {
        let device = open_gpu(Tier::Native, false);
        let mut data = Data::new(&device, "lengths");
        for len in (1..=100).map(|step| step * scale) {
            program(&data.floats(&[len]).unwrap(), &data.floats(&[len]).unwrap()).unwrap().to_vec::<f32>().unwrap();
        }
        assert!(device.stats().pipelines <= 4, "{:?}", device.stats());
    }
}

#[test]
fn a_steady_loop_creates_nothing() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "steady");
    let weight = data.floats(&[32, 32])?;
    let mut step = |round: i32| data.floats(&[16, 32])?.matmul(&weight)?.mul(round)?.softmax(-1)?.to_vec::<f32>();
    (0..3).try_for_each(|round| step(round).map(drop))?;
    let warm = device.stats();
    (3..30).try_for_each(|round| step(round).map(drop))?;
    let created = |stats: wefter::Stats| {
        [stats.plans, stats.pipelines, stats.bind_groups, stats.buffers, stats.bytes_live + stats.bytes_pooled]
    };
    assert_eq!(created(device.stats()), created(warm));
    assert_eq!(device.stats().readbacks - warm.readbacks, 27);
    Ok(())
}

#[test]
fn dispatches_share_submissions() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let start = device.tensor([1f32, 2.0])?;
    let chain = || {
        (0..640).try_fold(start, |x, _| x.add(1)?.eval())?.to_vec::<f32>().inspect(|x| assert_eq!(*x, [641.0, 642.0]))
    };
    assert!(count(&device, |stats| stats.submissions, chain) <= 12);
    Ok(())
}

#[test]
fn attention_never_stores_its_scores() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let x = Data::new(&device, "scores").floats(&[1024, 8])?;
    x.attention(&x, &x, Attention::default())?.eval()?;
    let stats = device.stats();
    assert_eq!(stats.bytes_live + stats.bytes_pooled, 2 * DType::F32.bytes(x.len()));
    Ok(())
}

#[test]
fn a_state_that_is_never_read_is_not_recomputed_from_the_start() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let mut state = device.tensor([0f32; 8])?;
    for round in 1..=40 {
        state = state.add(1)?;
        assert_eq!(state.sum(0)?.item::<f32>()?, 8.0 * round as f32);
    }
    assert!(device.stats().pipelines <= 3, "{:?}", device.stats());
    Ok(())
}
