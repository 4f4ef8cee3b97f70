// Float64 sums and products on an adapter that has the type. The linker lets these replace the
// functions of f64.wgsl, whose results they match bit for bit.
//
// Vulkan promises correct rounding only for these, not for division or the square root, and it lets
// a driver flush subnormals and ignore infinities. So operands that could meet one take the long way.

// Whether x is zero or within a factor of 2^500 of 1.
fn f64_is_moderate(x: vec2u) -> bool {
    return (f64_field(x) - 523u <= 1000u) | f64_is_zero(x);
}

// As with `pin`, the compiler cannot see through this to fuse or reorder operations. It goes by way
// of u64 because naga casts bits only between types of one shape.
fn f64_to_hardware(x: vec2u) -> f64 {
    return bitcast<f64>((u64(x.y | p.zero) << 32u) | u64(x.x));
}

fn f64_from_hardware(x: f64) -> vec2u {
    return vec2u(u32(bitcast<u64>(x)), u32(bitcast<u64>(x) >> 32u));
}

fn f64_add(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_moderate(a) & f64_is_moderate(b) {
        return f64_from_hardware(f64_to_hardware(a) + f64_to_hardware(b));
    }
    return f64_add_in_integers(a, b);
}

fn f64_mul(a: vec2u, b: vec2u) -> vec2u {
    if f64_is_moderate(a) & f64_is_moderate(b) {
        return f64_from_hardware(f64_to_hardware(a) * f64_to_hardware(b));
    }
    return f64_mul_in_integers(a, b);
}
