// matvec.wgsl for a B of BITS-wide codes. A thread takes four columns, and of each a run of 16 bytes
// in one load. A run has one scale, which multiplies its sum and not each of its terms. p.k is a
// whole number of runs. The workgroup stages a sweep of A, so that what is fused into A is worked once.
// Needs lhs_prepare and lhs as matvec.wgsl does, codes(batch, word, column) along the words,
// scales(batch, k, column) and if SHIFTED zeros(batch, k, column) along the columns, the team `team`,
// and store(position, count, quad). Codes are bytes, SIGNED or not, unless a TABLE has their value_of(code).

const RUN = 128u / BITS;
const QUADS = RUN / 4u;

// The q-th quads of all runs lie together. The spare slot after them is against bank conflicts.
var<workgroup> factors: array<vec4f, QUADS * (TEAM + 1u)>;
var<workgroup> table: array<f32, (1u << BITS)>;

// The q-th four codes of a run, as numbers.
fn weights(words: vec4u, q: u32) -> vec4f {
    let word = words[q * BITS / 8u];
    let fields = unpack_word(word >> (q * 4u * BITS % 32u), BITS);
    return vec4f(table[fields.x], table[fields.y], table[fields.z], table[fields.w]); // if TABLE
    return vec4f(select(vec4i(fields), vec4i(fields << vec4u(24u)) >> vec4u(24u), SIGNED)); // unless TABLE
}

fn run(group: u32, thread: u32) {
    let tile = product_tile(group, 1u, THREADS / TEAM * 4u);
    let row = tile.batch * p.m + tile.top;
    let first = thread / TEAM * 4u;
    let lane = thread % TEAM;
    if thread < (1u << BITS) { table[thread] = value_of(thread).x; } // if TABLE
    lhs_prepare(row, thread);

    var totals = vec4f();
    for (var start = tile.k; start < tile.k + p.span; start += TEAM * RUN) {
        let k = start + lane * RUN;
        var words: array<vec4u, 4>;
        for (var j = 0u; j < 4u; j++) { // unroll
            words[j] = codes(tile.matrix, k / RUN * 4u, tile.left + first + j);
        }
        let scale = scales(tile.matrix, k, tile.left + first);
        let zero = vec4f(zeros(tile.matrix, k, tile.left + first)); // if SHIFTED
        workgroupBarrier();
        if thread < TEAM * QUADS {
            factors[thread % QUADS * (TEAM + 1u) + thread / QUADS] = lhs(row, start + thread * 4u);
        }
        workgroupBarrier();
        var sums = vec4f();
        for (var q = 0u; q < QUADS; q++) { // unroll
            let x = factors[q * (TEAM + 1u) + lane];
            for (var j = 0u; j < 4u; j++) { // unroll
                sums[j] += dot(x, weights(words[j], q) - zero[j]); // if SHIFTED
                sums[j] += dot(x, weights(words[j], q)); // unless SHIFTED
            }
        }
        // Past the end there may be NaNs, which factors of zero would not cancel.
        totals += select(vec4f(), sums * scale, k < p.k);
    }
    totals = team_quad(totals, thread);
    if lane == 0u {
        store_product(tile, 0u, first, 4u, totals);
    }
}
