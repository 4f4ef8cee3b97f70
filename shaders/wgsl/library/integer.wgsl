// Functions of 32-bit integers. They wrap. The linker reads this file twice, with `int` standing
// for i32 and then for u32.

fn int_add(a: int, b: int) -> int {
    return a + b;
}

fn int_sub(a: int, b: int) -> int {
    return a - b;
}

fn int_mul(a: int, b: int) -> int {
    return a * b;
}

fn int_div(a: int, b: int) -> int {
    return select(a / b, 0, b == 0);
}

// Vulkan leaves `%` of negative numbers undefined.
fn int_rem(a: int, b: int) -> int {
    return select(a - a / b * b, 0, b == 0);
}

fn int_gcd(a: int, b: int) -> int {
    var larger = bitcast<u32>(int_abs(a));
    var smaller = bitcast<u32>(int_abs(b));
    while smaller != 0u {
        let rest = larger % smaller;
        larger = smaller;
        smaller = rest;
    }
    return bitcast<int>(larger);
}

fn int_and(a: int, b: int) -> int {
    return a & b;
}

fn int_or(a: int, b: int) -> int {
    return a | b;
}

fn int_xor(a: int, b: int) -> int {
    return a ^ b;
}

fn int_not(a: int) -> int {
    return ~a;
}

// A count of 32 or more, or a negative one, shifts every bit out.
fn int_shl(a: int, count: int) -> int {
    return select(0, a << (bitcast<u32>(count) & 31u), bitcast<u32>(count) < 32u);
}

fn int_shr(a: int, count: int) -> int {
    return (a >> min(bitcast<u32>(count), 31u)) >> u32(bitcast<u32>(count) > 31u);
}

fn int_is_within(position: int, size: int) -> bool {
    return bitcast<u32>(position) < bitcast<u32>(size);
}

// The position before gaps were put between the elements of an axis; negative in a gap.
fn int_undilate(position: int, dilation: int) -> int {
    let original = position / dilation;
    return select(~int(0), original, original * dilation == position);
}

// A negative power is 1 / base to the opposite power, which leaves only 0, 1 or -1 to raise.
fn int_pow(base: int, exponent: int) -> int {
    var factor = select(base, int_div(1, base), exponent < 0);
    var result = int(1);
    for (var rest = u32(int_abs(exponent)); rest != 0u; rest >>= 1u) {
        result *= select(1, factor, (rest & 1u) != 0u);
        factor *= factor;
    }
    return result;
}

fn int_neg(a: int) -> int {
    return 0 - a;
}

fn int_abs(a: int) -> int {
    return select(a, 0 - a, a < 0);
}

fn int_max(a: int, b: int) -> int {
    return max(a, b);
}

fn int_min(a: int, b: int) -> int {
    return min(a, b);
}

fn int_eq(a: int, b: int) -> bool {
    return a == b;
}

fn int_ne(a: int, b: int) -> bool {
    return a != b;
}

fn int_lt(a: int, b: int) -> bool {
    return a < b;
}

fn int_le(a: int, b: int) -> bool {
    return a <= b;
}

fn int_select(condition: bool, a: int, b: int) -> int {
    return select(b, a, condition);
}

fn int_add_identity() -> int {
    return 0;
}

fn int_mul_identity() -> int {
    return 1;
}

// The least value: only the top bit is set if the type is signed, and none if not.
fn int_max_identity() -> int {
    return min(0, bitcast<int>(0x80000000u));
}

fn int_min_identity() -> int {
    return ~int_max_identity();
}

fn int_to_bool(a: int) -> bool {
    return a != 0;
}

fn int_to_i32(a: int) -> i32 {
    return bitcast<i32>(a);
}

fn int_to_u32(a: int) -> u32 {
    return bitcast<u32>(a);
}

// In integers, because WGSL leaves the direction of rounding open.
fn int_to_f32(a: int) -> f32 {
    let size = bitcast<u32>(int_abs(a));
    let places = 8u - min(countLeadingZeros(size), 8u);
    let value = f32(select(shift_to_even(size, max(places, 1u)), size, places == 0u)) * f32(1u << places);
    return select(value, -value, a < 0);
}

// Rounds to odd, so that rounding again to a narrower float gives what rounding once would.
fn int_to_narrow_float(a: int) -> f32 {
    let size = bitcast<u32>(int_abs(a));
    let unit = 0x100u >> min(countLeadingZeros(size), 8u);
    let value = f32((size & ~(unit - 1u)) | select(0u, unit, (size & (unit - 1u)) != 0u));
    return select(value, -value, a < 0);
}

// Counts a negative index back from `size`, and clamps it to 0..=last, reporting one that was outside.
fn int_index(index: int, size: i32, last: i32, counts: bool) -> i32 {
    let wrapped = bitcast<u32>(index) + select(0u, u32(size), index < 0);
    if counts && wrapped > u32(last) {
        report_index(bitcast<u32>(index), index < 0, size, last);
    }
    return i32(min(wrapped, u32(last)));
}
