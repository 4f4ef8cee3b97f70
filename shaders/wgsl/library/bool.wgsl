// Functions of bools.

fn bool_and(a: bool, b: bool) -> bool {
    return a & b;
}

fn bool_or(a: bool, b: bool) -> bool {
    return a | b;
}

fn bool_xor(a: bool, b: bool) -> bool {
    return a != b;
}

fn bool_eq(a: bool, b: bool) -> bool {
    return a == b;
}

fn bool_ne(a: bool, b: bool) -> bool {
    return a != b;
}

fn bool_lt(a: bool, b: bool) -> bool {
    return !a & b;
}

fn bool_le(a: bool, b: bool) -> bool {
    return !a | b;
}

fn bool_not(a: bool) -> bool {
    return !a;
}

fn bool_select(condition: bool, a: bool, b: bool) -> bool {
    return select(b, a, condition);
}

fn bool_add_identity() -> bool {
    return false;
}

fn bool_to_i32(a: bool) -> i32 {
    return i32(a);
}

fn bool_to_u32(a: bool) -> u32 {
    return u32(a);
}

fn bool_to_f32(a: bool) -> f32 {
    return f32(a);
}
