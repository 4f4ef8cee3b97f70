// C = A x B for a few rows of A and a B that is contiguous along k, as a linear layer's weight is.
// A workgroup takes one row of A. TEAM threads share COLUMNS columns of B, so that each quad of A
// is used that many times, and take CHUNKS quads of each in a sweep. Parts are as in matmul.wgsl.
// Needs lhs_prepare(row, thread), lhs(row, k) with the batch folded into the row, rhs(batch, k,
// column) along k, the team `team`, and store(position, count, quad).

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, 1u, THREADS / TEAM * COLUMNS);
    let row = tile.batch * p.m + tile.top;
    let first = thread / TEAM * COLUMNS;
    let lane = thread % TEAM;
    lhs_prepare(row, thread);

    var sums: array<Quad, COLUMNS>;
    for (var k = tile.k + lane * 4u; k < tile.k + p.span; k += TEAM * CHUNKS * 4u) {
        for (var i = 0u; i < CHUNKS; i++) { // unroll
            let factors = lhs(row, k + TEAM * 4u * i);
            for (var j = 0u; j < COLUMNS; j++) { // unroll
                sums[j] = multiply_add(factors, rhs(tile.matrix, k + TEAM * 4u * i, tile.left + first + j), sums[j]);
            }
        }
    }
    var totals: Quad;
    for (var j = 0u; j < COLUMNS; j++) { // unroll
        totals[j] = sums[j][0] + sums[j][1] + (sums[j][2] + sums[j][3]);
    }
    totals = team_quad(totals, thread); // if FOUR_COLUMNS
    totals[0] = team_one(totals[0], thread); // unless FOUR_COLUMNS
    if lane == 0u {
        store_product(tile, 0u, first, COLUMNS, totals);
    }
}
