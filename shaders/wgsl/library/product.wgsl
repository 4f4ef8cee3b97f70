// The arithmetic that the matrix products share.

// Drivers fuse this for floats.
fn multiply_add(a: Quad, b: Quad, c: Quad) -> Quad {
    return a * b + c;
}

// Adds a row of four factors times a 4x4 block.
fn accumulate(sums: Quad, factors: Quad, block: array<Quad, 4>) -> Quad {
    let two = multiply_add(splat(factors[1]), block[1], multiply_add(splat(factors[0]), block[0], sums));
    return multiply_add(splat(factors[3]), block[3], multiply_add(splat(factors[2]), block[2], two));
}

// The low bytes of four quads, a quad to a word.
fn packed_words(quads: array<Quad, 4>) -> Quad {
    return Quad(vec4u(
        pack4xU8(vec4u(quads[0])),
        pack4xU8(vec4u(quads[1])),
        pack4xU8(vec4u(quads[2])),
        pack4xU8(vec4u(quads[3])),
    ));
}
