// Evaluates an elementwise expression over [outer, rows, middle, columns], one input of which is
// contiguous along the rows. A workgroup owns a 64x64 tile, and a thread turns a 4x4 block of it
// over in registers, so that both the reads and the writes are whole quads.
// Needs source(outer, row, middle, column) along the rows, and store(position, count, quad).

const TILE = 64u;

fn run(group: u32, thread: u32) {
    let across = div_ceil(p.columns, TILE);
    let down = div_ceil(p.rows, TILE);
    let plane = group / across / down;
    let outer = plane / p.middle;
    let middle = plane % p.middle;
    // Thirty-two neighbouring threads cover 16 rows of 32 columns: whole cache sectors both ways.
    let row = group / across % down * TILE + (thread / 8u % 4u + thread / 64u * 4u) * 4u;
    let column = group % across * TILE + (thread % 8u + thread / 32u % 2u * 8u) * 4u;
    if row >= p.rows || column >= p.columns {
        return;
    }
    var block: array<Quad, 4>;
    for (var j = 0u; j < 4u; j++) { // unroll
        block[j] = source(outer, row, middle, column + j);
    }
    block = transposed(block);
    for (var i = 0u; i < 4u; i++) { // unroll
        if row + i < p.rows {
            store(((outer * p.rows + row + i) * p.middle + middle) * p.columns + column, p.columns - column, block[i]);
        }
    }
}
