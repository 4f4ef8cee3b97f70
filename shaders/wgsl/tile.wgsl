// How the matrix products share out their results. They have the params batch, m, n, parts and span,
// and `down`, the number of tiles that cover the rows. A GROUPED one has a batch of 1, and its rows
// come in p.matrices groups of group_size(matrix), of which the last takes all that is left.

// The piece of a product that a workgroup computes: its left and right matrix, its corner, the row
// that it ends before at the latest, and where its part of k begins.
struct Tile { batch: u32, matrix: u32, top: u32, left: u32, bottom: u32, part: u32, k: u32 }

// Neighbouring workgroups go down bands of eight tiles, so that those running at one time share
// both their rows and their columns in the cache.
fn product_tile(group: u32, height: u32, width: u32) -> Tile {
    let across = div_ceil(p.n, width);
    let product = group / (p.down * across);
    let index = group % (p.down * across);
    let band = index / (8u * across) * 8u;
    let rows = min(8u, p.down - band);
    let within = index - band * across;
    let batch = product % p.batch;
    let part = product / p.batch;
    let tile = Tile(batch, batch, (band + within % rows) * height, within / rows * width, p.m, part, part * p.span);
    return tile; // unless GROUPED
    return in_its_group(tile, height); // if GROUPED
}

// Each group of rows starts a new tile. A tile that is left over gets no rows.
fn in_its_group(numbered: Tile, height: u32) -> Tile {
    var tile = numbered;
    var start = 0u;
    for (; tile.matrix + 1u < p.matrices; tile.matrix++) {
        let size = min(u32(group_size(tile.matrix).x), p.m - start);
        let covered = div_ceil(size, height) * height;
        if tile.top < covered {
            tile.bottom = start + size;
            break;
        }
        tile.top -= covered;
        start += size;
    }
    tile.top += start;
    return tile;
}

var<workgroup> rows_left: u32;

// Passing the answer through workgroup memory proves to the compiler that all threads agree.
fn is_left_over(tile: Tile, thread: u32) -> bool {
    if thread == 0u {
        rows_left = max(tile.bottom, tile.top) - tile.top;
    }
    return workgroupUniformLoad(&rows_left) == 0u;
}

// Stores up to `count` sums, from a row and column of the tile.
fn store_product(tile: Tile, down: u32, across: u32, count: u32, sums: Quad) {
    let row = tile.top + down;
    let column = tile.left + across;
    if row < tile.bottom && column < p.n {
        store(((tile.part * p.batch + tile.batch) * p.m + row) * p.n + column, min(count, p.n - column), sums);
    }
}
