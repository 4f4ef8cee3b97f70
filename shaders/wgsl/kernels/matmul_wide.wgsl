// C = A x B for the 64-bit types, whose arithmetic takes far longer than their loads. A thread
// computes four columns of one row, with no staging. Parts are as in matmul.wgsl.
// Needs lhs(batch, row, k), rhs(batch, k, column) along the columns, the teams `sum` and `product`
// for their lane-by-lane functions, and store(position, count, quad).

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, SIDE, SIDE * 4u);
    let row = tile.top + thread / SIDE;
    let column = tile.left + thread % SIDE * 4u;
    if row >= tile.bottom || column >= p.n {
        return;
    }
    var sums: Quad;
    for (var k = tile.k; k < min(tile.k + p.span, p.k); k++) {
        sums = sum_combine(sums, product_combine(splat(lhs(tile.batch, row, k)[0]), rhs(tile.matrix, k, column)));
    }
    store_product(tile, row - tile.top, column - tile.left, 4u, sums);
}
