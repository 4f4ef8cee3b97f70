//! `generic` and its short forms, against plain loops and the built-in ops.

use wefter::{
    Complex, ErrorKind, Result, Scan, cases, custom_vjp, generic, generic_reduce, map, prelude::*, reduce, scan,
};

use crate::support::{CORE, assert_fails, count, open_gpu};

fn on_both(test: impl Fn(&Device) -> Result<()>) {
    for device in [&Device::cpu(), &CORE] {
        println!("on {device}");
        test(device).unwrap();
    }
}

/// Small whole numbers, whose sums are exact in any order.
fn whole(device: &Device, shape: &[usize], seed: u64) -> Result<(Tensor, Vec<f32>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let values: Vec<f32> = (0..shape.iter().product()).map(|_| f32::from(random.i8(-4..5))).collect();
    Ok((device.from_slice(&values, shape)?, values))
}

fn add(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    a.add(b)
}

fn multiply([a, b]: &[Tensor; 2]) -> Result<Tensor> {
    a.mul(b)
}

/// Composes the maps `x -> scale * x + shift`, which does not commute.
fn compose([scale, shift]: &[Tensor; 2], [next_scale, next_shift]: &[Tensor; 2]) -> Result<[Tensor; 2]> {
    Ok([scale.mul(next_scale)?, shift.mul(next_scale)?.add(next_shift)?])
}

fn compose_on_host([scale, shift]: [i32; 2], [next_scale, next_shift]: [i32; 2]) -> [i32; 2] {
    [scale.wrapping_mul(next_scale), shift.wrapping_mul(next_scale).wrapping_add(next_shift)]
}

/// `len` maps with odd scales, so that no product wraps to zero.
fn affine_maps(device: &Device, shape: &[usize]) -> Result<([Tensor; 2], Vec<[i32; 2]>)> {
    let mut random = fastrand::Rng::with_seed(3);
    let maps: Vec<_> = (0..shape.iter().product()).map(|_| [random.i32(-9..9) | 1, random.i32(-9..9)]).collect();
    let part = |part: usize| device.from_slice(&maps.iter().map(|map| map[part]).collect::<Vec<_>>(), shape);
    Ok(([part(0)?, part(1)?], maps))
}

fn pairs([a, b]: &[Tensor; 2]) -> Result<Vec<[i32; 2]>> {
    Ok(a.to_vec()?.into_iter().zip(b.to_vec()?).map(<[i32; 2]>::from).collect())
}

#[test]
fn a_body_maps_casts_and_generates() {
    on_both(|device| {
        let (bytes, halves) =
            (device.tensor([[-3i8], [4]])?, device.tensor([0.5f32, 2.0, -1.0])?.to_dtype(DType::F16)?);
        let (table, bias) = (device.tensor([10f32, 20.0, 30.0, 40.0, 50.0])?, device.tensor(1f32)?);
        let (sums, signs, constant) = map(&(bytes, halves), |(a, b)| {
            let sum = a.to_dtype(DType::F32)?.mul(b.to_dtype(DType::F32)?)?.add(table.index_select(0, &a.abs()?)?)?;
            Ok((sum.add(&bias)?, a.lt(0)?, b.zeros_like()?.add(7)?))
        })?;
        assert_eq!(sums.to_vec::<f32>()?, [39.5, 35.0, 44.0, 53.0, 59.0, 47.0]);
        assert_eq!(signs.to_vec::<bool>()?, [true, true, true, false, false, false]);
        assert_eq!((constant.shape(), constant.dtype()), (&[2, 3][..], DType::F16));

        let generated = generic("[i], [j] -> [j, i]", &[device.iota(2)?, device.iota(3)?], |[i, j]| i.mul(10)?.add(j))?;
        assert_eq!(generated.to_vec::<i32>()?, [0, 10, 1, 11, 2, 12]);

        let z = device.tensor([Complex::new(1f32, 2.0), Complex::new(0.0, -1.0)])?;
        let squares = map(&z, |z| z.eq(z)?.where_cond(z.mul(z)?, 0))?;
        assert_eq!(squares.to_vec::<Complex<f32>>()?, [Complex::new(-3.0, 4.0), Complex::new(-1.0, 0.0)]);
        assert_eq!(reduce(&z, .., None, |a, b| a.mul(b))?.item::<Complex<f32>>()?, Complex::new(2.0, -1.0));
        Ok(())
    });
}

#[test]
fn affine_maps_pick_the_elements_that_loops_would() {
    on_both(|device| {
        let ((x, xs), (w, ws)) = (whole(device, &[3, 14], 1)?, whole(device, &[2, 3], 2)?);
        let at = |row: usize, column: usize| xs[row * 14 + column];

        let picked = generic(
            "[2 - i, 3*j + 1], [i, i], [0, -1*j + 2*2 + 9] -> [j, i]",
            &vec![x.clone(), x.slice(1, ..3)?, x.clone()],
            |x| x[0].mul(100)?.add(x[1].mul(10)?)?.add(&x[2]),
        )?;
        let expected =
            (0..5).flat_map(|j| (0..3).map(move |i| 100.0 * at(2 - i, 3 * j + 1) + 10.0 * at(i, i) + at(0, 13 - j)));
        assert_eq!((picked.shape(), picked.to_vec::<f32>()?), (&[5, 3][..], expected.collect()));

        // A strided and dilated convolution as a product, and the same windows under another body.
        let (maps, inputs) = ("[n, 2*i + 3*k], [f, k] -> [f, n, i]", [x, w]);
        let looped = |term: fn(f32, f32) -> f32| -> Vec<f32> {
            let sum = |f: usize, n: usize, i: usize| (0..3).map(|k| term(at(n, 2 * i + 3 * k), ws[f * 3 + k])).sum();
            (0..24).map(|position| sum(position / 12, position / 4 % 3, position % 4)).collect()
        };
        assert_eq!(generic_reduce(maps, &inputs, multiply, None, add)?.to_vec::<f32>()?, looped(|x, w| x * w));
        let distances = generic_reduce(maps, &inputs, |[x, w]| x.sub(w)?.abs(), None, add)?;
        assert_eq!(distances.to_vec::<f32>()?, looped(|x, w| (x - w).abs()));
        Ok(())
    });
}

#[test]
fn a_product_casts_its_operands_starts_from_an_initial_value_and_forms_no_terms() -> Result<()> {
    on_both(|device| {
        let (a, b) =
            (device.tensor([[[100i8, -100]], [[1, 2]]])?, device.tensor([[[200u8, 1], [3, 4]], [[5, 6], [7, 8]]])?);
        let widened = |(a, b): &(Tensor, Tensor)| b.to_dtype(DType::I32)?.mul(a.to_dtype(DType::I32)?);
        let initial = device.tensor([1000, 2000])?;
        let sums = generic_reduce("[b, i, k], [b, j, k] -> [j, i, b]", &(a, b), widened, Some(&initial), add)?;
        assert_eq!(sums.to_vec::<i32>()?, [20_900, 2017, 900, 2023]);
        Ok(())
    });
    let large = Device::cpu().ones(&[4096, 4096], DType::F32)?;
    let (maps, inputs) = ("[i, k], [k, j] -> [i, j]", [large.clone(), large.eval()?.contiguous()?]);
    assert_eq!(generic_reduce(maps, &inputs, multiply, None, add)?.shape(), [4096, 4096]);
    assert_fails(generic_reduce(maps, &inputs, |[a, b]| a.sub(b), None, add), ErrorKind::Limit, "too large");
    Ok(())
}

#[test]
fn a_combiner_keeps_its_order_and_carries_several_accumulators() {
    on_both(|device| {
        let lengths = if device.adapter().is_some() { vec![11] } else { (1..40).collect() };
        for len in lengths {
            let (maps, host) = affine_maps(device, &[2, len])?;
            let initial = [device.tensor(3)?, device.tensor([5, 7])?];
            let rows = host.chunks(len).zip([5, 7]);
            let expected: Vec<_> =
                rows.map(|(row, shift)| row.iter().copied().fold([3, shift], compose_on_host)).collect();
            let totals = reduce(&maps, keep(-1), Some(&initial), compose)?;
            assert_eq!((totals[0].shape(), pairs(&totals)?), (&[2, 1][..], expected));
            assert_eq!(
                pairs(&reduce(&maps, .., None, compose)?)?,
                Vec::from_iter(host.into_iter().reduce(compose_on_host))
            );
        }
        let x = device.tensor([[3f32, 9.0, 9.0], [8.0, 1.0, 2.0]])?;
        let (_, positions) = reduce(&(x, device.iota(3)?), 1, None, |(a, i), (b, j)| {
            let stays = a.ge(b)?;
            Ok((stays.where_cond(a, b)?, stays.where_cond(i, j)?))
        })?;
        assert_eq!(positions.to_vec::<i32>()?, [1, 0]);
        Ok(())
    });
}

#[test]
fn combiners_with_a_built_in_reduction_give_its_results() -> Result<()> {
    let device = Device::cpu();
    let x = device.tensor([6, 3, -2, 7])?;
    let all = [x.clone(), x.clone(), x.clone(), x.clone(), x.gt(0)?, x.gt(6)?];
    let totals = reduce(&all, 0, None, |a, b| {
        let [sum, product, greatest] = [b[0].add(&a[0])?, a[1].mul(&b[1])?, a[2].maximum(&b[2])?];
        Ok([sum, product, greatest, a[3].minimum(&b[3])?, a[4].logical_and(&b[4])?, a[5].logical_or(&b[5])?])
    })?;
    let totals: Result<Vec<i32>> = totals.iter().map(|total| total.to_dtype(DType::I32)?.item()).collect();
    assert_eq!(totals?, [14, -252, 7, -2, 0, 1]);
    // These only look like them.
    assert_eq!(reduce(&x, 0, None, |a, b| a.bitwise_and(b))?.item::<i32>()?, 2);
    assert_eq!(reduce(&x, 0, None, |_, b| b.maximum(b))?.item::<i32>()?, 7);
    assert_eq!(reduce(&x, 0, None, |a, _| a.minimum(a))?.item::<i32>()?, 6);
    // Narrow floats are summed in float32, as `sum` does it.
    let halves = device.tensor([2048f32, 1.0, 0.0, 1.0])?.to_dtype(DType::F16)?;
    assert_eq!(reduce(&halves, 0, None, add)?.to_dtype(DType::F32)?.item::<f32>()?, 2050.0);
    Ok(())
}

#[test]
fn a_scan_is_inclusive_or_exclusive_in_either_direction() {
    on_both(|device| {
        let all = (0..20).flat_map(|len| [(len, 0), (len, 1), (len, 2), (len, 3), (len, 4)]).collect();
        for (len, form) in if device.adapter().is_some() { vec![(6, 3)] } else { all } {
            let (options, has_initial) = (Scan { exclusive: form & 1 == 1, reverse: form & 2 == 2 }, form < 4);
            let (maps, host) = affine_maps(device, &[len, 2])?;
            let initial = [device.tensor(3)?, device.tensor([5, 7])?];
            let (mut expected, mut running) = (host.clone(), if has_initial { [[3, 5], [3, 7]] } else { [[1, 0]; 2] });
            for step in 0..2 * len {
                let at = if options.reverse { 2 * len - 1 - step } else { step };
                let before = running[at % 2];
                running[at % 2] = compose_on_host(before, host[at]);
                expected[at] = if options.exclusive { before } else { running[at % 2] };
            }
            let prefixes = scan(&maps, 0, options, has_initial.then_some(&initial), compose)?;
            assert_eq!(pairs(&prefixes)?, expected, "{len} {options:?}");
        }
        let sums = scan(&device.tensor([[1, 2, 3], [4, 5, 6]])?, -1, Scan::default(), None, add)?;
        assert_eq!(sums.to_vec::<i32>()?, [1, 3, 6, 4, 9, 15]);
        Ok(())
    });
}

#[test]
fn empty_spaces_and_single_elements_work() -> Result<()> {
    let device = Device::cpu();
    let (none, one) = (device.zeros(&[2, 0], DType::F32)?, device.tensor(5f32)?);
    let (maps, inputs) = ("[i, k], [j, k] -> [i, j]", [none.clone(), none.clone()]);
    assert_eq!(generic_reduce(maps, &inputs, multiply, Some(&one), add)?.to_vec::<f32>()?, [5.0; 4]);
    assert_fails(generic_reduce(maps, &inputs, multiply, None, add), ErrorKind::Shape, "give an initial value");
    assert_eq!(map(&none, Tensor::exp)?.shape(), [2, 0]);
    assert_eq!(reduce(&none, 0, None, |a, b| a.atan2(b))?.shape(), [0]);
    assert_eq!(generic("[] -> []", &one, Tensor::neg)?.item::<f32>()?, -5.0);
    assert_eq!(reduce(&one, .., Some(&one), add)?.item::<f32>()?, 10.0);
    assert_eq!(generic("[i + 3] -> [i]", &device.iota(2)?, Tensor::neg)?.shape(), [0]);
    Ok(())
}

#[test]
fn gradients_flow_through_maps_bodies_and_combiners() -> Result<()> {
    let device = Device::cpu();
    let (x, w) = (device.tensor([1f32, 2.0, 3.0, 4.0, 5.0])?, device.tensor([[10f32, 20.0], [1.0, 2.0]])?);
    let slopes = |body: fn(&[Tensor; 2]) -> Result<Tensor>, combine: fn(&Tensor, &Tensor) -> Result<Tensor>| {
        let loss =
            |inputs: &[Tensor; 2]| generic_reduce("[i + k], [f, k] -> [f, i]", inputs, body, None, combine)?.sum(..);
        grad(&[x.clone(), w.clone()], loss)?.iter().map(|slope| slope.to_vec::<f32>()).collect::<Result<Vec<_>>>()
    };
    let (for_x, for_w) = (vec![11.0, 33.0, 33.0, 33.0, 22.0], vec![10.0, 14.0, 10.0, 14.0]);
    assert_eq!(slopes(multiply, add)?, [for_x.clone(), for_w.clone()]);
    // A function that looks like a product or a sum keeps a gradient of its own.
    assert_eq!(slopes(|[x, w]| x.stop_gradient()?.mul(w), add)?, [vec![0.0; 5], for_w.clone()]);
    let flipped = |[x, w]: &[Tensor; 2]| x.mul(custom_vjp(w, |w| Ok(w.clone()), |_, _, grad| grad.neg())?);
    assert_eq!(slopes(flipped, add)?, [for_x, for_w.iter().map(|slope| -slope).collect()]);
    assert_eq!(slopes(multiply, |a, b| a.add(b.stop_gradient()?))?[1], [10.0, 0.0, 10.0, 0.0]);

    let running = grad(&x, |x| scan(x, 0, Scan::default(), None, |a, b| a.mul(b))?.sum(..))?;
    assert_eq!(running.to_vec::<f32>()?, [153.0, 76.0, 50.0, 36.0, 24.0]);
    let captured = grad(&device.tensor(2f32)?, |scale| map(&x, |x| x.mul(scale)?.square())?.sum(..))?;
    assert_eq!(captured.item::<f32>()?, 220.0);
    let compiled = compile(|x| Ok(vec![reduce(&x[0], 0, None, |a, b| a.add(b)?.add(&x[1]))?]));
    assert_eq!(compiled.call([x, device.tensor(100f32)?])?[0].item::<f32>()?, 415.0);
    Ok(())
}

#[test]
fn a_body_that_is_not_elementwise_is_refused() -> Result<()> {
    let device = Device::cpu();
    // The trial run has seven elements, so a tensor of that length must not pass by chance.
    let x = device.iota(7)?.to_dtype(DType::F32)?.eval()?;
    type Body<'a> = &'a dyn Fn(&Tensor) -> Result<Tensor>;
    let bodies: [Body; _] = [
        &|x| x.sum(..),
        &|x| x.softmax(0),
        &|x| x.flip(&[0]),
        &|x| x.roll(&[1], &[0]),
        &|x| x.pad(&[[1, -1]], 0),
        &|x| x.sub(x.select(0, 0)?),
        &|x| x.unsqueeze(0),
        &|x| x.clone().assign(&[Span::from(..1)], 0),
        &|own| own.add(&x),
        &|own| own.add(x.slice(0, ..3)?),
        &|x| x.device().iota(x.len()),
    ];
    for body in bodies {
        assert_fails(map(&x, body), ErrorKind::Shape, "map: the function is not elementwise");
    }
    assert_fails(map(&x, |x| x.eval()), ErrorKind::Argument, "of a generic body");
    assert_fails(reduce(&x, 0, None, |a, b| a.matmul(b)), ErrorKind::Shape, "reduce: the function is not elementwise");
    assert_fails(map(&x, |x| x.bitwise_not()), ErrorKind::DType, "bitwise_not: float32 is not supported");
    Ok(())
}

#[test]
fn mistakes_in_maps_and_combiners_are_explained() -> Result<()> {
    use ErrorKind::{Argument, DType as Dtype, Index, Shape};
    let device = Device::cpu();
    let inputs = [device.zeros(&[2, 3], DType::F32)?, device.zeros(&[4], DType::F32)?];
    for (maps, kind, text) in [
        ("ij,j->i", Argument, "cannot read the maps"),
        ("[i, j] [k] -> [i]", Argument, "cannot read"),
        ("[i, j*k], [k] -> [i]", Argument, "cannot read"),
        ("[i, j / 2], [k] -> [i]", Argument, "cannot read"),
        ("[i, 99999999999*j], [k] -> [i]", Argument, "cannot read"),
        ("[i, j+], [k] -> [i]", Argument, "cannot read"),
        ("[i, j], [a+b+c+d+e+f+g+h+k+l+m+n+o+p+q] -> [i]", Argument, "at most 16 iterators"),
        ("[i, j] -> [i, j]", Argument, "has maps for 1 inputs, but there are 2"),
        ("[i], [k] -> [i, k]", Shape, "input 0 has the shape [2, 3], and 1 indices"),
        ("[i, j], [j] -> [i, j]", Shape, "j has the size 4 in input 1, and 3 before that"),
        ("[i, j], [k] -> [i, i]", Argument, "distinct iterators alone"),
        ("[i, j], [k] -> [i + 1]", Argument, "distinct iterators alone"),
        ("[i, j], [k + l] -> [i, j, k, l]", Shape, "nothing gives the size of k"),
        ("[i, j], [j - 1] -> [i, j]", Index, "j - 1 runs from -1 to 1"),
        ("[i, j], [2*i + j] -> [i, j]", Index, "runs from 0 to 4, on an axis of input 1 that has the size 4"),
        ("[i, j], [2147483647*i + 2147483647*j] -> [i, j]", Index, "runs from 0 to 6442450941"),
        ("[i, j], [k] -> [i]", Argument, "takes a combiner"),
    ] {
        assert_fails(generic(maps, &inputs, multiply), kind, text);
    }
    let [x, row] = &inputs;
    assert_fails(reduce(x, 0, None, |a, b| a.lt(b)), Dtype, "the terms are (float32), but the combiner gives (bool)");
    assert_fails(reduce(x, 0, Some(&device.tensor(0)?), add), Dtype, "the initial value is (int32)");
    assert_fails(reduce(x, 0, Some(row), add), Shape, "[4], which does not broadcast to [3]");
    assert_fails(reduce(x, 2, None, add), Shape, "reduce: there is no axis 2");
    assert_fails(scan(x, 0, Scan { exclusive: true, reverse: false }, None, add), Argument, "needs an initial value");
    assert_fails(map(&inputs, multiply), Shape, "map: the shapes [2, 3] and [4] do not broadcast");
    assert_fails(map(&Vec::<Tensor>::new(), |x| Ok(x.clone())), Argument, "there are no inputs");
    assert_fails(map(&[row.clone(), Device::cpu().tensor(1f32)?], multiply), Argument, "different devices");
    Ok(())
}

#[test]
fn generic_runs_the_shaders_of_the_built_in_ops_that_it_equals() -> Result<()> {
    let (device, cases) = (open_gpu(Tier::Native, false), cases::benches(true));
    let builtins: Vec<_> = cases.iter().filter_map(|case| Some((case, case.op.strip_suffix("_builtin")?))).collect();
    assert_eq!(builtins.len(), 3);
    for (builtin, op) in builtins {
        let own = cases.iter().find(|case| case.op == op).expect(op);
        let mut operands = builtin.operands()?.iter().map(|x| x.to_device(&device)).collect::<Result<Vec<_>>>()?;
        let (before, expected) = (device.stats(), builtin.call(&mut operands)?);
        let between = device.stats();
        assert_eq!(own.call(&mut operands)?.to_bytes()?, expected.to_bytes()?, "{op}");
        assert_eq!(device.stats().dispatches - between.dispatches, between.dispatches - before.dispatches, "{op}");
        assert_eq!(device.stats().pipelines, between.pipelines, "{op}");
    }
    let x = device.iota(300)?.to_dtype(DType::F32)?.eval()?;
    let stencil = || generic("[i], [i + 1] -> [i]", &[x.clone(), x.clone()], |[a, b]| b.sub(a))?.abs()?.sum(..)?.eval();
    assert_eq!(count(&device, |stats| stats.dispatches, stencil), 1);
    Ok(())
}
