// What the matrix products share. They have the params batch, m, n, parts and span.

// The piece of a product that a workgroup computes: its corner, and where its part of k begins.
struct Tile { batch: u32, top: u32, left: u32, part: u32, k: u32 }

// Neighbouring workgroups go down bands of eight tiles, so that those running at one time share
// both their rows and their columns in the cache.
fn product_tile(group: u32, height: u32, width: u32) -> Tile {
    let down = div_ceil(p.m, height);
    let across = div_ceil(p.n, width);
    let matrix = group / (down * across);
    let index = group % (down * across);
    let band = index / (8u * across) * 8u;
    let rows = min(8u, down - band);
    let within = index - band * across;
    let part = matrix / p.batch;
    return Tile(matrix % p.batch, (band + within % rows) * height, within / rows * width, part, part * p.span);
}

// Stores up to `count` sums, from a row and column of the tile.
fn store_product(tile: Tile, down: u32, across: u32, count: u32, sums: Quad) {
    let row = tile.top + down;
    let column = tile.left + across;
    if row < p.m && column < p.n {
        store(((tile.part * p.batch + tile.batch) * p.m + row) * p.n + column, min(count, p.n - column), sums);
    }
}

// Drivers fuse this for floats.
fn multiply_add(a: Quad, b: Quad, c: Quad) -> Quad {
    return a * b + c;
}

// Adds a row of four factors times a 4x4 block.
fn accumulate(sums: Quad, factors: Quad, block: array<Quad, 4>) -> Quad {
    let two = multiply_add(splat(factors[1]), block[1], multiply_add(splat(factors[0]), block[0], sums));
    return multiply_add(splat(factors[3]), block[3], multiply_add(splat(factors[2]), block[2], two));
}
