// C = A x B for a few rows of A and a B that is contiguous along its rows. A workgroup takes one
// row of A. ACROSS threads take a quad of columns each, and TEAM such sets take turns along k.
// Needs what matvec.wgsl does, with rhs along the columns.

const ACROSS = THREADS / TEAM;

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, 1u, ACROSS * 4u);
    let row = tile.batch * p.m + tile.top;
    let first = thread % ACROSS * 4u;
    let lane = thread / ACROSS;
    lhs_prepare(row, thread);

    var totals: Quad;
    for (var k = tile.k + lane * 4u; k < tile.k + p.span; k += TEAM * CHUNKS * 4u) {
        for (var i = 0u; i < CHUNKS; i++) { // unroll
            var block: array<Quad, 4>;
            for (var j = 0u; j < 4u; j++) { // unroll
                block[j] = rhs(tile.matrix, k + TEAM * 4u * i + j, tile.left + first);
            }
            totals = accumulate(totals, lhs(row, k + TEAM * 4u * i), block);
        }
    }
    totals = team_quad(totals, thread);
    if lane == 0u {
        store_product(tile, 0u, first, 4u, totals);
    }
}
