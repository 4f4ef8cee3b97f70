//! What a kernel language offers, each as a `custom_kernel` beside the plain Rust that it equals.

use wefter::{
    DType::{F32, I32, U32},
    Result,
    prelude::*,
};

use super::each_thread;
use crate::support::{CORE, NATIVE};

#[test]
fn index_arithmetic_casts_and_constants() -> Result<()> {
    let source = each_thread(
        "const YES = true;
        let a = a_load(i);
        let b = b_load(i);
        let ua = bitcast<u32>(a);
        let ub = u32(abs(b));
        let quotient = a / b;
        let is_inexact = quotient * b != a;
        let is_negative = (a < 0) != (b < 0);
        let results = array(
            a + b, a - b, a * b, 2 * a - b + 3,
            quotient, quotient + i32(is_inexact && !is_negative), quotient - i32(is_inexact && is_negative),
            i32(ua / ub), i32(ua / ub + u32(ua % ub != 0u)),
            max(a, b), min(a, b), i32(max(ua, ub)),
            a & b, a | b, a ^ b, a << ub, a >> ub, i32(ua >> ub),
            extractBits(a, 0u, 4u), i32(extractBits(ua, 0u, 4u)), i32(YES), i32(countOneBits(~0u)),
        );
        for (var n = 0u; n < y_shape(1u); n++) { y_store(i * y_shape(1u) + n, results[n]); }",
    );
    let pairs = [(13, 4), (-13, 4), (13, -4), (-12, -4), (0, 7)];
    let on_host = |(a, b): (i32, i32)| {
        let (ua, ub, exact) = (a.cast_unsigned(), b.unsigned_abs(), f64::from(a) / f64::from(b));
        let unsigned = [ua / ub, ua.div_ceil(ub), ua.max(ub), ua >> ub, ua & 15].map(u32::cast_signed);
        let arithmetic = [a + b, a - b, a * b, 2 * a - b + 3, a / b, exact.ceil() as i32, exact.floor() as i32];
        let choices = [unsigned[0], unsigned[1], a.max(b), a.min(b), unsigned[2]];
        let bits = [a & b, a | b, a ^ b, a << ub, a >> ub, unsigned[3], a << 28 >> 28, unsigned[4], 1, 32];
        [&arithmetic[..], &choices, &bits].concat()
    };
    let (a, b) = (CORE.tensor(pairs.map(|pair| pair.0))?, CORE.tensor(pairs.map(|pair| pair.1))?);
    let y = CORE.custom_kernel(&source).input("a", &a).input("b", &b).output("y", &[5, 22], I32).launch(&[1])?;
    assert_eq!(y[0].to_vec::<i32>()?, pairs.map(on_host).concat());
    Ok(())
}

#[test]
fn loops_branches_and_blocks() -> Result<()> {
    let source = each_thread(
        "var n = i + 1u;
        var steps = 0u;
        while n != 1u {
            if n % 2u == 0u { n /= 2u; } else { n = 3u * n + 1u; }
            steps++;
        }
        switch i % 4u {
            case 0u, 1u: { for (var k = 2u; k < i; k += 3u) { steps += k; } }
            case 2u: { { let steps = 1000u; n += steps; } steps += n; }
            default: {}
        }
        y_store(i, steps);",
    );
    let on_host = |i: u32| {
        let next = |&n: &u32| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        let steps = std::iter::successors(Some(i + 1), next).count() as u32 - 1;
        steps + [(2..i).step_by(3).sum(), 1001, 0][(i as usize % 4).saturating_sub(1)]
    };
    let y = CORE.custom_kernel(&source).output("y", &[100], U32).launch(&[2])?;
    assert_eq!(y[0].to_vec::<u32>()?, (0..100).map(on_host).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn parallel_loads_and_stores_of_padded_tiles() -> Result<()> {
    // Each workgroup transposes a tile of one matrix, and reads -1 outside that.
    let source = "
        var<workgroup> tile: array<array<f32, 4>, 4>;

        @compute @workgroup_size(4, 4)
        fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u) {
            let read = group.yx * 4u + local.yx;
            let at = (group.z * x_shape(1u) + read.x) * x_shape(2u) + read.y;
            tile[local.y][local.x] = select(-1.0, x_load(at), read.x < x_shape(1u) && read.y < x_shape(2u));
            workgroupBarrier();
            let write = group.xy * 4u + local.yx;
            if write.x < y_shape(1u) && write.y < y_shape(2u) {
                y_store((group.z * y_shape(1u) + write.x) * y_shape(2u) + write.y, tile[local.x][local.y]);
            }
        }";
    let x = Device::cpu().arange(0, 60, 1, F32)?.reshape(&[2, 5, 6])?;
    let kernel = CORE.custom_kernel(source).input("x", &x.to_device(&CORE)?).output("y", &[2, 7, 6], F32);
    assert_eq!(kernel.launch(&[2, 2, 2])?[0].to_vec::<f32>()?, x.t()?.pad(&[[0, 1], [0, 1]], -1)?.to_vec::<f32>()?);
    Ok(())
}

#[test]
fn vectors_lanes_and_masks() -> Result<()> {
    // A load from a multiple of four is one access, and any other gives the same kind of result.
    let source = each_thread(
        "let mask = vec4u(0u, 1u, 2u, 3u) + 4u * i < vec4u(x_len());
        var quad = select(vec4f(-1.0), x_load4(4u * i), mask);
        quad = select(quad, quad * 10.0, mask);
        quad[i % 4u] = x_load4(4u * i + 1u).y;
        y_store4(4u * i, quad);",
    );
    let x = CORE.arange(1, 11, 1, F32)?;
    let y = CORE.custom_kernel(&source).input("x", &x).output("y", &[13], F32).launch(&[1])?;
    assert_eq!(y[0].to_vec::<f32>()?, [3.0, 20.0, 30.0, 40.0, 50.0, 7.0, 70.0, 80.0, 90.0, 100.0, 0.0, -1.0, -1.0]);
    Ok(())
}

#[test]
fn local_arrays_and_a_reduction_across_threads() -> Result<()> {
    // The sum of the medians of each five elements. Workgroup memory starts as zeros.
    let source = "
        var<workgroup> sums: array<i32, 64>;

        fn median(start: u32) -> i32 {
            var sorted: array<i32, 5>;
            for (var n = 0u; n < 5u; n++) {
                var place = n;
                for (; place > 0u && sorted[place - 1u] > x_load(start + n); place--) { sorted[place] = sorted[place - 1u]; }
                sorted[place] = x_load(start + n);
            }
            return sorted[2];
        }

        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) thread: u32) {
            for (var start = 5u * thread; start < x_len(); start += 5u * 64u) { sums[thread] += median(start); }
            for (var half = 32u; half > 0u; half /= 2u) {
                workgroupBarrier();
                if thread < half { sums[thread] += sums[thread + half]; }
            }
            if thread == 0u { y_store(0u, sums[0]); }
        }";
    let mut random = fastrand::Rng::with_seed(1);
    let mut values: Vec<i32> = (0..500).map(|_| random.i32(-99..99)).collect();
    let y = CORE.custom_kernel(source).input("x", &CORE.tensor(&values[..])?).output("y", &[], I32).launch(&[1])?;
    assert_eq!(y[0].item::<i32>()?, values.chunks_mut(5).map(|five| *five.select_nth_unstable(2).1).sum::<i32>());
    Ok(())
}

#[test]
fn atomics_on_integers_and_floats() -> Result<()> {
    let source = each_thread(
        "let n = i32(i) - 100;
        let place = u_atomic_add(0u, 1u);
        u_atomic_max(1u, place); u_atomic_or(2u, 1u << (i % 5u)); u_atomic_xor(3u, i + 1u); u_atomic_exchange(4u, 7u);
        s_atomic_add(0u, n); s_atomic_min(1u, n); s_atomic_max(2u, n);
        if i == 0u { s_atomic_exchange(3u, -1); s_atomic_and(3u, -6); }
        f_atomic_add(0u, f32(n) / 2.0); f_atomic_min(1u, f32(n)); f_atomic_max(2u, f32(n));
        u_atomic_add(8u, 1u);",
    );
    let y = CORE
        .custom_kernel(&source)
        .output("u", &[5], U32)
        .output("s", &[4], I32)
        .output("f", &[3], F32)
        .launch(&[2])?;
    assert_eq!(y[0].to_vec::<u32>()?, [128, 127, 31, 128, 7]);
    assert_eq!(y[1].to_vec::<i32>()?, [(-100..28).sum(), -100, 27, -6]);
    assert_eq!(y[2].to_vec::<f32>()?, [-2336.0, -100.0, 27.0]);
    Ok(())
}

#[test]
fn one_lane_acts_for_its_subgroup() -> Result<()> {
    let source = "enable subgroups;

        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(subgroup_invocation_id) lane: u32) {
            let sum = subgroupAdd(x_load(id.x));
            if lane == 0u { y_atomic_add(0u, sum); y_atomic_add(1u, 1); }
        }";
    let y = NATIVE.custom_kernel(source).input("x", &NATIVE.iota(100)?).output("y", &[2], I32).launch(&[2])?;
    let (least, y) = (NATIVE.adapter().and_then(|adapter| adapter.subgroup_size).unwrap(), y[0].to_vec::<i32>()?);
    assert!(y[0] == 4950 && y[1] <= 128 / least as i32, "{y:?}");
    Ok(())
}

#[test]
fn a_kernel_prints_through_an_output() -> Result<()> {
    let source = each_thread("let quad = vec4i(1, 2, 3, 4) * i32(i); if i == 3u { debug_store4(0u, quad); }");
    let debug = CORE.custom_kernel(&source).output("debug", &[4], I32).launch(&[1])?.remove(0);
    assert_eq!(debug.to_string(), "[ 3,  6,  9, 12]\nint32 [4]");
    Ok(())
}
