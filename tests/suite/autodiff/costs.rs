//! What backward passes cost, in counts that hold on any GPU.

use wefter::{Result, cases::Data, checkpoint, prelude::*, vjp};

use crate::support::{assert_all_pass, count, open_gpu};

type Program = fn(&Tensor, &Tensor) -> Result<Tensor>;

#[test]
fn backward_passes_fuse() {
    // Each takes a [48, 200] and a [200]. The count is for the first's gradient, with the result stored.
    let programs: [(&str, u64, Program); _] = [
        ("permutation and flip", 1, |x, v| x.mul(v)?.flip(&[1])?.t()?.tanh()),
        ("broadcast", 1, |x, v| x.unsqueeze(1)?.mul(v.slice(0, ..3)?.unsqueeze(1)?)),
        ("slice", 2, |x, _| x.slice(1, Span::from(1..).step(3))?.exp()),
        ("diagonal", 2, |x, _| x.diagonal(1)?.exp()),
        ("halves", 2, |x, _| x.slice(1, ..100)?.mul(x.slice(1, 100..)?)),
        ("concat", 1, |x, _| Tensor::concat(&[x, &x.neg()?, x], 1)),
        ("softmax", 1, |x, _| x.softmax(-1)),
        ("log softmax", 1, |x, _| x.log_softmax(-1)),
        ("layer norm", 1, |x, v| x.layer_norm(Some(v), Some(v), 1e-5)),
        ("rms norm", 1, |x, v| x.rms_norm(Some(v), 1e-5)),
        ("maximum of each row", 1, |x, _| x.max(1)),
        ("one pick from each row", 2, |x, _| x.gather(1, &x.device().iota(48)?.unsqueeze(1)?)),
        ("matmul after an activation", 1, |x, v| x.relu()?.matmul(&v.unsqueeze(1)?.broadcast_to(&[200, 64])?)),
        ("convolution after an activation", 1, |x, v| {
            let options = Conv { padding: vec![1], stride: vec![2], ..Conv::default() };
            x.reshape(&[2, 12, 20, 20])?
                .sin()?
                .conv2d(&v.slice(0, ..108)?.reshape(&[12, 3, 3])?.broadcast_to(&[8, 12, 3, 3])?, options)
        }),
        ("overlapping windows", 2, |x, _| {
            x.reduce_window_mean(&[3, 3], Window { stride: vec![1], ..Window::default() })
        }),
        ("padding", 1, |x, _| x.exp()?.pad(&[[1, 2], [3, 4]], 0)),
    ];
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "backward");
    let (x, v) = (data.floats(&[48, 200]).unwrap(), data.floats(&[200]).unwrap());
    let chain = |x: &Tensor| x.mul(&v)?.add(1)?.gelu()?.mul(x)?.sum(..);
    assert_eq!(count(&device, |stats| stats.dispatches, || grad(&x, chain)?.eval()), 1, "forward and back are one map");
    assert_all_pass(programs.map(|(name, expected, program)| {
        let (y, pullback) = vjp(&x, |x| program(x, &v)).unwrap();
        let grad = data.floats(y.eval().unwrap().shape()).unwrap();
        let found = count(&device, |stats| stats.dispatches, || pullback.call(&grad)?.eval());
        if found == expected { Ok(()) } else { Err(format!("{name} takes {found} dispatches, not {expected}")) }
    }));
}

#[test]
fn a_training_loop_creates_and_keeps_nothing() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "training");
    let (x, mut weights) = (data.floats(&[64, 32])?, vec![data.floats(&[32, 32])?, data.floats(&[32, 32])?]);
    let mut step = || {
        let (loss, grads) =
            value_and_grad(&weights, |w| x.linear(&w[0], None)?.relu()?.linear(&w[1], None)?.square()?.mean(..))?;
        weights = weights.iter().zip(grads).map(|(weight, grad)| weight.sub(grad.mul(0.01)?)).collect::<Result<_>>()?;
        device.eval(weights.iter().chain([&loss]))?;
        loss.item::<f32>()
    };
    let first = step()?;
    step()?;
    let created = |stats: wefter::Stats| [stats.plans, stats.pipelines, stats.buffers, stats.bytes_live];
    let warm = created(device.stats());
    let last = (0..10).try_fold(first, |_, _| step())?;
    assert!(last < first && created(device.stats()) == warm, "{first} to {last}; {warm:?} to {:?}", device.stats());
    Ok(())
}

#[test]
fn a_backward_pass_frees_as_it_goes_and_a_checkpoint_keeps_less() -> Result<()> {
    const BLOCKS: usize = 6;
    const LAYERS: usize = 6;
    let block =
        |(x, weights): &(Tensor, Vec<Tensor>)| weights.iter().try_fold(x.clone(), |x, weight| x.matmul(weight)?.relu());
    // The most memory that a step takes, in activations.
    let peak = |checkpoints: bool, compiled: bool| -> Result<u64> {
        let device = open_gpu(Tier::Core, false);
        let mut data = Data::new(&device, "checkpoints");
        let x = data.floats(&[2048, 16])?;
        let weights: Vec<Tensor> = (0..BLOCKS * LAYERS).map(|_| data.floats(&[16, 16])).collect::<Result<_>>()?;
        let step = |weights: &[Tensor]| {
            let grads = grad(&weights.to_vec(), |weights| {
                let run = |x, weights: &[Tensor]| {
                    if checkpoints { checkpoint(&(x, weights.to_vec()), block) } else { block(&(x, weights.to_vec())) }
                };
                weights.chunks(LAYERS).try_fold(x.clone(), run)?.sum(..)
            })?;
            weights.iter().zip(grads).map(|(weight, grad)| weight.sub(grad)).collect::<Result<Vec<_>>>()
        };
        device.eval(&if compiled { compile(step).call(weights) } else { step(&weights) }?)?;
        let stats = device.stats();
        Ok((stats.bytes_live + stats.bytes_pooled) / DType::F32.bytes(x.len()))
    };
    for compiled in [false, true] {
        let (plain, saving) = (peak(false, compiled)?, peak(true, compiled)?);
        assert!(
            plain <= (BLOCKS * LAYERS + 4) as u64 && saving <= (BLOCKS + LAYERS + 4) as u64,
            "{plain} and {saving}"
        );
    }
    Ok(())
}

#[test]
fn the_backward_pass_of_attention_never_stores_the_scores() -> Result<()> {
    let device = open_gpu(Tier::Core, false);
    let mut data = Data::new(&device, "scores");
    let inputs = [data.floats(&[1024, 8])?, data.floats(&[1024, 8])?, data.floats(&[1024, 8])?];
    let causal = Attention { causal: true, ..Attention::default() };
    let grads = grad(&inputs, |[query, key, value]| query.attention(key, value, causal)?.sum(..))?;
    // The counts, the scaled query and the result; the drifts and the summary; and the three gradients.
    assert_eq!(count(&device, |stats| stats.dispatches, || device.eval(&grads)), 8);
    let stats = device.stats();
    assert!(stats.bytes_live + stats.bytes_pooled <= 9 * DType::F32.bytes(1024 * 8), "{stats:?}");
    Ok(())
}
