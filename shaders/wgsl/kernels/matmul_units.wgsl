// C = A x B on matrix units: float16 operands, float32 sums. A workgroup of four subgroups owns a
// square tile of C, and each subgroup a quarter of it: REPEAT x REPEAT matrices of UNIT x UNIT.
// Operands, parts and store are as in matmul.wgsl, with lhs and rhs giving float16.
// If SCALED, the sums of each p.block terms are multiplied by lhs_scale(batch, row, k) if LHS_SCALED
// and rhs_scale(batch, k, column) if RHS_SCALED. Otherwise a block is a whole part.
enable f16;
enable wgpu_cooperative_matrix;

alias Left = coop_mat16x16<f16, A>; // if LARGE_UNITS
alias Right = coop_mat16x16<f16, B>; // if LARGE_UNITS
alias Sum = coop_mat16x16<f32, C>; // if LARGE_UNITS
alias Left = coop_mat8x8<f16, A>; // unless LARGE_UNITS
alias Right = coop_mat8x8<f16, B>; // unless LARGE_UNITS
alias Sum = coop_mat8x8<f32, C>; // unless LARGE_UNITS

const SUBGROUP = THREADS / 4u;
const QUARTER = UNIT * REPEAT;
const TILE = QUARTER * 2u;
const DEPTH = UNIT * 2u;                    // k per step
const LOADS = TILE * DEPTH / 4u / THREADS;  // quads of each operand that a thread fetches per step
const DRAINS = UNIT * QUARTER / 4u / SUBGROUP;  // quads that a thread takes from a row of matrices

// Vulkan loads matrices from an array of vectors, which are quicker to stage. Metal needs scalars.
alias Cell = vec4<f16>; // if VECTOR_CELLS
alias Cell = f16; // unless VECTOR_CELLS
const CELL = select(1u, 4u, VECTOR_CELLS);

// Operands are staged as they were read, in lines padded by 16 bytes against bank conflicts.
const A_LINE = select(TILE, DEPTH, LHS_ALONG_K);
const B_LINE = select(TILE, DEPTH, RHS_ALONG_K);
const A_PITCH = (A_LINE + 8u) / CELL;
const B_PITCH = (B_LINE + 8u) / CELL;

var<workgroup> tile_a: array<Cell, TILE * DEPTH / A_LINE * A_PITCH>;
var<workgroup> tile_b: array<Cell, TILE * DEPTH / B_LINE * B_PITCH>;
// One row of matrices for each subgroup, on its way to the epilogue.
var<workgroup> results: array<f32, 4u * UNIT * QUARTER>;

// Where a quad starts, along the tile's side and along k.
fn place(quad: u32, along_k: bool) -> vec2u {
    if along_k {
        return vec2u(quad * 4u / DEPTH, quad * 4u % DEPTH);
    }
    return vec2u(quad * 4u % TILE, quad * 4u / TILE);
}

// The cell that holds the element at a place.
fn cell(at: vec2u, along_k: bool, pitch: u32) -> u32 {
    return select(at.y * pitch + at.x / CELL, at.x * pitch + at.y / CELL, along_k);
}

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, TILE, TILE);
    if is_left_over(tile, thread) { return; } // if GROUPED
    let quarter = thread / SUBGROUP;
    let top = quarter / 2u * QUARTER;
    let left = quarter % 2u * QUARTER;
    var totals: array<Quad, REPEAT * DRAINS>; // if SCALED
    var next_a: array<vec4<f16>, LOADS>;
    var next_b: array<vec4<f16>, LOADS>;
    for (var i = 0u; i < LOADS; i++) { // unroll
        let a = place(thread + THREADS * i, LHS_ALONG_K);
        let b = place(thread + THREADS * i, RHS_ALONG_K);
        next_a[i] = lhs(tile.batch, tile.top + a.x, tile.k + a.y);
        next_b[i] = rhs(tile.matrix, tile.k + b.y, tile.left + b.x);
    }
    for (var begun = 0u; begun < p.span; begun += p.block) {
        var sums = array<Sum, REPEAT * REPEAT>();
        for (var done = begun + DEPTH; done <= begun + p.block; done += DEPTH) {
            for (var i = 0u; i < LOADS; i++) { // unroll
                let a = cell(place(thread + THREADS * i, LHS_ALONG_K), LHS_ALONG_K, A_PITCH);
                let b = cell(place(thread + THREADS * i, RHS_ALONG_K), RHS_ALONG_K, B_PITCH);
                tile_a[a] = next_a[i]; // if VECTOR_CELLS
                tile_b[b] = next_b[i]; // if VECTOR_CELLS
                for (var j = 0u; j < 4u; j++) { // unroll
                    tile_a[a + j] = next_a[i][j]; // unless VECTOR_CELLS
                    tile_b[b + j] = next_b[i][j]; // unless VECTOR_CELLS
                }
            }
            workgroupBarrier();
            // The next step's loads are in flight while this step multiplies.
            let ahead = tile.k + min(done, p.span - DEPTH);
            for (var i = 0u; i < LOADS; i++) { // unroll
                let a = place(thread + THREADS * i, LHS_ALONG_K);
                let b = place(thread + THREADS * i, RHS_ALONG_K);
                next_a[i] = lhs(tile.batch, tile.top + a.x, ahead + a.y);
                next_b[i] = rhs(tile.matrix, ahead + b.y, tile.left + b.x);
            }
            for (var q = 0u; q < 2u; q++) { // unroll
                var rows: array<Left, REPEAT>;
                for (var i = 0u; i < REPEAT; i++) { // unroll
                    let at = cell(vec2u(top + UNIT * i, UNIT * q), LHS_ALONG_K, A_PITCH);
                    rows[i] = coopLoadT<Left>(&tile_a[at], A_PITCH); // if LHS_ALONG_K
                    rows[i] = coopLoad<Left>(&tile_a[at], A_PITCH); // unless LHS_ALONG_K
                }
                for (var j = 0u; j < REPEAT; j++) { // unroll
                    let at = cell(vec2u(left + UNIT * j, UNIT * q), RHS_ALONG_K, B_PITCH);
                    let column = coopLoad<Right>(&tile_b[at], B_PITCH); // if RHS_ALONG_K
                    let column = coopLoadT<Right>(&tile_b[at], B_PITCH); // unless RHS_ALONG_K
                    for (var i = 0u; i < REPEAT; i++) { // unroll
                        sums[i * REPEAT + j] = coopMultiplyAdd(rows[i], column, sums[i * REPEAT + j]);
                    }
                }
            }
            workgroupBarrier();
        }
        // Which thread holds which element of a matrix is opaque, so the sums pass through memory.
        for (var i = 0u; i < REPEAT; i++) { // unroll
            for (var j = 0u; j < REPEAT; j++) { // unroll
                // naga 31 panics on a coopStore whose arguments are not bound with `let` first.
                let sum = sums[i * REPEAT + j];
                let corner = quarter * UNIT * QUARTER + UNIT * j;
                let pitch = QUARTER;
                coopStoreT(sum, &results[corner], pitch);
            }
            workgroupBarrier();
            for (var j = 0u; j < DRAINS; j++) { // unroll
                let offset = (thread % SUBGROUP + SUBGROUP * j) * 4u;
                let down = top + UNIT * i + offset / QUARTER;
                let across = left + offset % QUARTER;
                let at = quarter * UNIT * QUARTER + offset;
                var quad = Quad(results[at], results[at + 1u], results[at + 2u], results[at + 3u]);
                quad *= lhs_scale(tile.batch, tile.top + down, tile.k + begun).x; // if LHS_SCALED
                quad *= rhs_scale(tile.matrix, tile.k + begun, tile.left + across); // if RHS_SCALED
                totals[i * DRAINS + j] += quad; // if SCALED
                quad = totals[i * DRAINS + j]; // if SCALED
                if begun + p.block == p.span {
                    store_product(tile, down, across, 4u, quad);
                }
            }
            workgroupBarrier();
        }
    }
}
