// C = A x B for any size, layout and 32-bit compute type. A workgroup of SIDE x SIDE threads owns a
// square tile of C, and each thread keeps REPEAT x REPEAT blocks of 4x4 sums in registers. The sum
// over k may be cut into p.parts of p.span, a multiple of DEPTH; the result is then [parts, batch, m, n].
// Needs lhs(batch, row, k) and rhs(batch, k, column), each along k if its _ALONG_K is set and along
// its other axis if not, and store(position, count, quad).
// If PACKED, the operands are bytes, SIGNED or not, and TERMS of them along k go as one element.

const DEPTH = 16u;                       // k per step; 16 fits WebGPU's default 16 KiB of workgroup memory
const BLOCKS = SIDE * REPEAT;            // 4x4 blocks along a side of the tile
const PITCH = BLOCKS + PAD;              // PAD is 1 against bank conflicts, where there is room
const LOADS = DEPTH * BLOCKS / THREADS;  // quads of each operand that a thread fetches per step

// Quads are staged as they were read. Whichever way they run, the block that is b-th along the
// side and q-th along k is the four at (4 j + q) * PITCH + b.
var<workgroup> tile_a: array<Quad, DEPTH * PITCH>;
var<workgroup> tile_b: array<Quad, DEPTH * PITCH>;

// Where a quad starts, along the tile's side and along k, and where it is staged.
struct Place { side: u32, k: u32, slot: u32 }

fn place(quad: u32, along_k: bool) -> Place {
    if along_k {
        return Place(quad / 4u, quad % 4u * 4u, quad % 16u * PITCH + quad / 16u);
    }
    let k = quad / BLOCKS;
    return Place(quad % BLOCKS * 4u, k, (k % 4u * 4u + k / 4u) * PITCH + quad % BLOCKS);
}

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, BLOCKS * 4u, BLOCKS * 4u);
    if is_left_over(tile, thread) { return; } // if GROUPED
    // A thread's blocks lie SIDE apart, so that neighbours read neighbouring banks.
    let x = thread % SIDE;
    let y = thread / SIDE;
    var sums: array<Quad, REPEAT * REPEAT * 4u>;
    var next_a: array<Quad, LOADS>;
    var next_b: array<Quad, LOADS>;
    for (var i = 0u; i < LOADS; i++) { // unroll
        next_a[i] = fetch_a(tile, thread + THREADS * i, 0u);
        next_b[i] = fetch_b(tile, thread + THREADS * i, 0u);
    }
    for (var done = DEPTH; done <= p.span / TERMS; done += DEPTH) {
        for (var i = 0u; i < LOADS; i++) { // unroll
            tile_a[place(thread + THREADS * i, LHS_ALONG_K).slot] = next_a[i];
            tile_b[place(thread + THREADS * i, RHS_ALONG_K).slot] = next_b[i];
        }
        workgroupBarrier();
        // The next step's loads are in flight while this step multiplies.
        let ahead = min(done, p.span / TERMS - DEPTH);
        for (var i = 0u; i < LOADS; i++) { // unroll
            next_a[i] = fetch_a(tile, thread + THREADS * i, ahead);
            next_b[i] = fetch_b(tile, thread + THREADS * i, ahead);
        }
        for (var q = 0u; q < 4u; q++) { // unroll
            var right: array<array<Quad, 4>, REPEAT>;
            for (var j = 0u; j < REPEAT; j++) { // unroll
                right[j] = block_of_b(q * PITCH + x + SIDE * j);
            }
            for (var i = 0u; i < REPEAT; i++) { // unroll
                let left = block_of_a(q * PITCH + y + SIDE * i);
                for (var r = 0u; r < 4u; r++) { // unroll
                    for (var j = 0u; j < REPEAT; j++) { // unroll
                        sums[(i * 4u + r) * REPEAT + j] = add_row(sums[(i * 4u + r) * REPEAT + j], left[r], right[j]);
                    }
                }
            }
        }
        workgroupBarrier();
    }
    for (var i = 0u; i < REPEAT * 4u; i++) { // unroll
        for (var j = 0u; j < REPEAT; j++) { // unroll
            store_product(tile, (y + SIDE * (i / 4u)) * 4u + i % 4u, (x + SIDE * j) * 4u, 4u, sums[i * REPEAT + j]);
        }
    }
}

// A quad of the step that is `ahead` elements into the tile's part of k.
fn fetch_a(tile: Tile, quad: u32, ahead: u32) -> Quad {
    let at = place(quad, LHS_ALONG_K);
    let k = tile.k + (ahead + at.k) * TERMS;
    var quads: array<Quad, 4>;
    for (var i = 0u; i < TERMS; i++) { // unroll
        quads[i] = lhs(tile.batch, tile.top + at.side, k + i * select(1u, 4u, LHS_ALONG_K));
    }
    return elements(quads, LHS_ALONG_K);
}

fn fetch_b(tile: Tile, quad: u32, ahead: u32) -> Quad {
    let at = place(quad, RHS_ALONG_K);
    let k = tile.k + (ahead + at.k) * TERMS;
    var quads: array<Quad, 4>;
    for (var i = 0u; i < TERMS; i++) { // unroll
        quads[i] = rhs(tile.matrix, k + i * select(1u, 4u, RHS_ALONG_K), tile.left + at.side);
    }
    return elements(quads, RHS_ALONG_K);
}

fn elements(quads: array<Quad, 4>, along_k: bool) -> Quad {
    return quads[0]; // unless PACKED
    if along_k { return packed_words(quads); } // if PACKED
    return packed_words(transposed(quads)); // if PACKED
}

fn add_row(sums: Quad, factors: Quad, block: array<Quad, 4>) -> Quad {
    return accumulate(sums, factors, block); // unless PACKED
    return sums + dots(factors.x, block[0]) + dots(factors.y, block[1]) + dots(factors.z, block[2]) + dots(factors.w, block[3]); // if PACKED
}

fn dots(word: Element, words: Quad) -> Quad {
    return Quad(packed_dot(word, words.x), packed_dot(word, words.y), packed_dot(word, words.z), packed_dot(word, words.w));
}

fn packed_dot(a: Element, b: Element) -> Element {
    return dot4I8Packed(u32(a), u32(b)); // if SIGNED
    return dot4U8Packed(a, b); // unless SIGNED
}

// Four rows, each a quad along k.
fn block_of_a(at: u32) -> array<Quad, 4> {
    let staged = array(tile_a[at], tile_a[at + 4u * PITCH], tile_a[at + 8u * PITCH], tile_a[at + 12u * PITCH]);
    return staged; // if LHS_ALONG_K
    return transposed(staged); // unless LHS_ALONG_K
}

// Four steps of k, each a quad of columns.
fn block_of_b(at: u32) -> array<Quad, 4> {
    let staged = array(tile_b[at], tile_b[at + 4u * PITCH], tile_b[at + 8u * PITCH], tile_b[at + 12u * PITCH]);
    return transposed(staged); // if RHS_ALONG_K
    return staged; // unless RHS_ALONG_K
}
